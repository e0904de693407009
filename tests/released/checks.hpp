#pragma once

// Checks on the shape of an API that still pass when names, fields or arguments are appended.

#include <concepts>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <source_location>
#include <type_traits>
#include <utility>

namespace released {

inline int failures = 0;

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::printf("%s:%u: the released API has changed\n", where.file_name(), where.line());
  ++failures;
}

/// An argument that converts to T alone, so a parameter of any other type refuses it.
template <class T>
struct Exactly {
  T value;

  template <class U>
    requires std::same_as<std::remove_cv_t<U>, T>
  operator U() const {
    return value;
  }
};

template <class T>
Exactly<T> exactly(T value) {
  return {std::move(value)};
}

/// Compiles only if the argument is an Expected, which is a reference for an lvalue.
template <class Expected, class Found>
Expected returns(Found&& result) {
  static_assert(std::same_as<Found, Expected>);
  return std::forward<Found>(result);
}

/// Compiles only if the field has this type.
template <class Field, class Owner>
Field Owner::* as(Field Owner::* field) {
  return field;
}

/// Whether these are the aggregate's first fields, in this order.
template <class Owner, class... Fields>
bool starts_with(const Owner& object, Fields Owner::*... fields) {
  static_assert(std::is_aggregate_v<Owner>);
  // The types find a field that was put in padding, and the offsets one among its like.
  static_assert(requires { Owner{std::declval<Exactly<Fields>>()...}; });
  std::size_t end = 0;
  const auto is_next = [&](const char* field, std::size_t size, std::size_t alignment) {
    const std::size_t start = (end + alignment - 1) / alignment * alignment;
    end = start + size;
    return field == reinterpret_cast<const char*>(&object) + start;
  };
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a field may be a pointer
  return (
      is_next(reinterpret_cast<const char*>(&(object.*fields)), sizeof(Fields), alignof(Fields)) &&
      ...);
}

/// Whether these have the values 0, 1, ...
template <class Enum, std::same_as<Enum>... Rest>
constexpr bool count_from_zero(Enum first, Rest... rest) {
  static_assert(std::same_as<std::underlying_type_t<Enum>, unsigned char>);
  int next = 1;
  return first == Enum{} && ((static_cast<int>(rest) == next++) && ...);
}

/// The exit status of a program that makes these checks.
template <class... Checks>
int run(Checks... checks) {
  try {
    (checks(), ...);
  } catch (const std::exception& error) {
    std::printf("a released call threw: %s\n", error.what());
    return 1;
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace released
