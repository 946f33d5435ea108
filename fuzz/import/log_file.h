// Reads a log file as a stream, whether or not it is compressed.

#ifndef TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_
#define TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <streambuf>
#include <string>

#include "fuzz/system/files.h"

struct archive;

namespace tensorsift::importer {

// A stream buffer with the text of a file that is plain, or compressed with
// gzip or xz.
class LogFile : public std::streambuf {
 public:
  explicit LogFile(const sys::Path& path);

  // Returns why the text ended before the end of the file, or "" if it did not.
  const std::string& error() const { return error_; }
  // Returns how many of the file's bytes have been read, before decompression.
  int64_t bytes_read() const;

 private:
  int_type underflow() override;
  // Takes a return code of libarchive, and records the error if it is one.
  // Returns whether reading can go on.
  bool Check(int result);

  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::array<char, 1 << 16> block_{};
  std::string error_;
  bool is_open_ = false;
};

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_LOG_FILE_H_
