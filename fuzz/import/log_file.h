#ifndef TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_
#define TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <streambuf>
#include <string>

#include "fuzz/system/files.h"

struct archive;

namespace tensorsift {

// The text of a file that is plain, or packed with gzip or xz.
class LogFile : public std::streambuf {
 public:
  explicit LogFile(Path path);

  // Why the text has ended before the file did. Empty if it has not.
  const std::string& error() const { return error_; }
  // Of the file, as it is stored.
  int64_t bytes_read() const;

 private:
  int_type underflow() override;
  // Whether more can be read after this result of libarchive.
  bool Check(int result);

  Path path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::array<char, 1 << 16> block_{};
  std::string error_;
  bool is_open_ = false;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_
