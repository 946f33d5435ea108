// Decompresses a log with libarchive, a block at a time.

#include "fuzz/import/log_file.h"

#include <archive.h>

#include <cerrno>

#include <absl/strings/str_cat.h>

namespace tensorsift::importer {

LogFile::LogFile(const sys::Path& path)
    : archive_(archive_read_new(), archive_read_free) {
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  archive_entry* entry = nullptr;
  is_open_ = Check(archive_read_open_filename(archive_.get(), path.c_str(),
                                              block_.size())) &&
             Check(archive_read_next_header(archive_.get(), &entry));
}

int64_t LogFile::bytes_read() const {
  return archive_filter_bytes(archive_.get(), -1);
}

bool LogFile::Check(int result) {
  if (result >= ARCHIVE_OK) return result == ARCHIVE_OK;
  const int cause = archive_errno(archive_.get());
  error_ =
      cause > 0 && cause != EILSEQ
          ? std::generic_category().message(cause)
          : absl::StrCat(
                "it is cut short or damaged (",
                absl::NullSafeStringView(archive_error_string(archive_.get())),
                ")");
  return false;
}

LogFile::int_type LogFile::underflow() {
  const la_ssize_t count =
      is_open_ ? archive_read_data(archive_.get(), block_.data(), block_.size())
               : 0;
  if (count < 0) is_open_ = Check(static_cast<int>(count));
  if (count <= 0) return traits_type::eof();
  setg(block_.data(), block_.data(), block_.data() + count);
  return traits_type::to_int_type(block_.front());
}

}  // namespace tensorsift::importer
