// A temporary folder for files that a command needs only while it runs.

#ifndef TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_
#define TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_

#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift::sys {

// A new hidden folder that is removed when the object is destroyed. A failure
// to create it is not reported here: writing into it then fails, and says why.
class ScratchFolder {
 public:
  // Creates the folder among the system's temporary files.
  ScratchFolder();
  // Creates the folder inside `parent`, for files that will be renamed within
  // `parent` or are too large for /tmp. It also removes the scratch folders
  // that killed commands have left there.
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  void Make(const Path& parent);

  Path path_;
  // A lock on the folder, which tells other commands that it is in use. It is
  // invalid if the folder could not be created.
  Descriptor lock_;
};

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_
