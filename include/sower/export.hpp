#pragma once

/// Marks what the shared library exports. All its other symbols are hidden.
#define SOWER_API __attribute__((visibility("default")))
