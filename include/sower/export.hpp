#pragma once

#define SOWER_API __attribute__((visibility("default")))
