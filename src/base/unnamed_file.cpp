#include "base/unnamed_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace spotwise {

UnnamedFile::UnnamedFile(const std::filesystem::path& folder, std::string message) : message_(std::move(message)) {
  std::string name = folder / "spotwise-XXXXXX";
  descriptor_ = static_cast<int>(check(mkostemp(name.data(), O_CLOEXEC)));
  unlink(name.c_str());
}

UnnamedFile::~UnnamedFile() { close(descriptor_); }

Index UnnamedFile::check(Index result) const {
  if (result <= 0) throw std::system_error(errno, std::generic_category(), message_);
  return result;
}

void UnnamedFile::write(Index offset, std::span<const std::byte> bytes) const {
  for (Index done = 0; done < std::ssize(bytes);)
    done += check(pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + done));
}

void UnnamedFile::read(Index offset, std::span<std::byte> bytes) const {
  for (Index done = 0; done < std::ssize(bytes);)
    done += check(pread(descriptor_, &bytes[done], bytes.size() - done, offset + done));
}

}  // namespace spotwise
