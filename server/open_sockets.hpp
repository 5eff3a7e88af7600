#pragma once

#include <dirent.h>

#include <memory>

namespace loopserve {

/// Every network socket that the process has opened, whichever thread holds it.
///
/// Exit alone does not free them: the kernel keeps all of a process's descriptors for as long as
/// one thread, or the close of one file, hangs in storage.
class open_sockets {
 public:
  /// Takes the one descriptor that release() needs now, since none may be left by then.
  open_sockets();

  /// Ends the listeners and the connections. Other threads may be using them: their calls fail.
  void release();

 private:
  struct closer {
    void operator()(DIR* listing) const { ::closedir(listing); }
  };

  void release_one(int fd);

  std::unique_ptr<DIR, closer> listing_;
};

}  // namespace loopserve
