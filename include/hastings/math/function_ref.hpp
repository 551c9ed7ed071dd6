// A callable that is lent for the length of a call. Unlike std::function it never allocates, and
// compiles to one small function for each kind of callable.
#pragma once

namespace hastings::detail {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace hastings::detail
