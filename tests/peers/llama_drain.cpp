// Preloaded into llama.cpp's programs. They print through a thread that they do not wait for when they exit, so on a
// busy machine the end of their output, or all of it, is lost.

#include <dlfcn.h>

namespace {

[[gnu::destructor]] void drainLog() {
    // common_log_main() and common_log_pause(), which returns once the thread has printed everything.
    auto* const mainLog = reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "_Z15common_log_mainv"));
    auto* const pause = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, "_Z16common_log_pauseP10common_log"));
    if (mainLog && pause)
        pause(mainLog());
}

} // namespace
