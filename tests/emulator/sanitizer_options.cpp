// The first report ends the run, so that it fails a test and a death test can expect it.

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)
extern "C" {
__attribute__((visibility("default"))) const char* __tsan_default_options() {
  return "halt_on_error=1 atexit_sleep_ms=0 allocator_may_return_null=1";
}
__attribute__((visibility("default"))) const char* __asan_default_options() {
  return "allocator_may_return_null=1";
}
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
