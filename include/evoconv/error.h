#pragma once

#include <stdexcept>

namespace evoconv {

/// Something failed that the caller could not have prevented.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, option or setting is wrong. The message names it, the cause and the remedy.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The caller asked to stop, and there is no result yet.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace evoconv
