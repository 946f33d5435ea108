// Gives each process of the user's program a frontend log of its own. cuDNN's
// backend can put the process ID into its log's name, but the frontend cannot,
// so the processes would overwrite each other's log.

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <climits>

#include "fuzz/recorder/protocol.h"

namespace {

// The environment points directly at this buffer, so a forked child can change
// the variable without taking a lock.
std::array<char, PATH_MAX + 64> variable;
const char* folder = nullptr;

void NameTheLog() {
  std::snprintf(variable.data(), variable.size(),
                "CUDNN_FRONTEND_LOG_FILE=%s/frontend.%d.log", folder, getpid());
}

__attribute__((constructor)) void Start() {
  folder = std::getenv(tensorsift::recorder::kLogsVariable);
  if (folder == nullptr) return;
  // Copy the value, because some programs overwrite the memory of their
  // environment to set their process title.
  folder = strdup(folder);
  NameTheLog();
  putenv(variable.data());
  pthread_atfork(nullptr, nullptr, NameTheLog);
}

}  // namespace
