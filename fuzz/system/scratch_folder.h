#ifndef TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_
#define TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_

// A folder for files that a command needs only while it runs.

#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift {

// A new hidden folder, which goes with the object. If it could not be made,
// writing into it fails and says why.
class ScratchFolder {
 public:
  // Among the system's temporary files.
  ScratchFolder();
  // For what is to be renamed within `parent`, or is too large for /tmp. It
  // also removes the scratch folders that killed commands have left there.
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  void Make(const Path& parent);

  Path path_;
  // It is valid if the folder was made, and marks it as in use.
  Descriptor lock_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_SCRATCH_FOLDER_H_
