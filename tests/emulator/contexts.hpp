#pragma once

// The devices' contexts, and the driver's functions that sower finds in libcuda at run time.

namespace sower::emulator {

/// Of this thread's current context, or 0 without one.
int current_device();
/// Creates the device's context, and makes it current in the place of the present one.
void select_device(int device);
/// What the runtime does before a call that needs a context.
void ensure_context();

/// In the place of dlopen and dlsym.
void* open_driver(const char* library, int flags);
void* find_in_driver(void* library, const char* name);

}  // namespace sower::emulator
