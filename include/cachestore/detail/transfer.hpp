#pragma once

// How typed values cross into compiled code, which knows a call's values only by their positions.

#include <memory>
#include <span>

#include <cachestore/block.hpp>
#include <cachestore/detail/function_ref.hpp>
#include <cachestore/detail/payload.hpp>
#include <cachestore/export.hpp>

namespace cachestore::detail {

using Object = std::shared_ptr<const void>;
using Positions = std::span<const std::size_t>;
using KeyViews = std::span<const std::string_view>;

/// A type whose decoded values are worth keeping beside their bytes. Its address tells it from other types.
struct ObjectType {
  Object (*decode)(Payload);  ///< Null when the payload is not of this type.
  std::size_t size;
};

template <Cacheable T>
std::shared_ptr<const T> decode_shared(Payload payload) {
  std::optional<T> value;
  return decode_payload(payload, value) ? std::make_shared<const T>(std::move(*value)) : nullptr;
}

template <Cacheable T>
inline constexpr ObjectType object_type_of{[](Payload payload) -> Object { return decode_shared<T>(payload); },
                                           sizeof(T)};

/// Whether a copy of a `T` can be made, and is independent of the original.
template <class T>
consteval bool copies_deeply() {
  if constexpr (Optional<T> || kind_of<T>() == ValueKind::list) {
    return copies_deeply<typename T::value_type>();
  } else if constexpr (requires { requires Codec<T>::decode_each_time; } || requires { typename T::element_type; }) {
    return false;
  } else {
    return std::is_copy_constructible_v<T> && !std::is_pointer_v<T>;
  }
}

template <class T>
consteval bool decodes_cheaply() {
  if constexpr (Optional<T>) {
    return decodes_cheaply<typename T::value_type>();
  } else {
    return kind_of<T>() <= ValueKind::floating;
  }
}

/// Where a call's values go.
class CACHESTORE_API Receiver {
 public:
  /// False, or a throw, when the payload is not of the call's type.
  virtual bool decode(std::size_t position, const Payload& payload) = 0;
  /// Takes an object that `object_type` decoded.
  virtual void adopt(std::size_t position, const Object& object) = 0;
  /// Where a string can be moved to, when the call's type is `std::string`.
  virtual std::optional<std::string>* text_slot(std::size_t /*position*/) { return nullptr; }

  const ObjectType* object_type;  ///< Null when each hit decodes.
  Due* due;                       ///< Null when the caller does not ask.

 protected:
  Receiver(const ObjectType* type, Due* due_keys) : object_type(type), due(due_keys) {}
  ~Receiver() = default;
};

template <Cacheable T>
class Copies final : public Receiver {
 public:
  using Slot = std::optional<T>;
  explicit Copies(Slot* slots, Due* due_keys = nullptr) : Receiver(type(), due_keys), slots_(slots) {}

  bool decode(std::size_t position, const Payload& payload) override {
    return decode_payload(payload, slots_[position]);
  }
  void adopt([[maybe_unused]] std::size_t position, [[maybe_unused]] const Object& object) override {
    if constexpr (keeps_objects) slots_[position].emplace(*static_cast<const T*>(object.get()));
  }

  std::optional<std::string>* text_slot([[maybe_unused]] std::size_t position) override {
    if constexpr (std::same_as<T, std::string>) return &slots_[position];
    return nullptr;
  }

  template <class V>
  void set(std::size_t position, V&& value) {
    slots_[position].emplace(std::forward<V>(value));
  }

 private:
  static constexpr bool keeps_objects = copies_deeply<T>() && !decodes_cheaply<T>();
  static constexpr const ObjectType* type() {
    if constexpr (keeps_objects) return &object_type_of<T>;
    return nullptr;
  }

  Slot* slots_;
};

template <Cacheable T>
class Shares final : public Receiver {
 public:
  using Slot = std::shared_ptr<const T>;
  explicit Shares(Slot* slots, Due* due_keys = nullptr) : Receiver(&object_type_of<T>, due_keys), slots_(slots) {}

  bool decode(std::size_t position, const Payload& payload) override {
    return (slots_[position] = decode_shared<T>(payload)) != nullptr;
  }
  void adopt(std::size_t position, const Object& object) override {
    slots_[position] = std::static_pointer_cast<const T>(object);
  }

  template <class V>
  void set(std::size_t position, V&& value) {
    slots_[position] = std::make_shared<const T>(std::forward<V>(value));
  }

 private:
  Slot* slots_;
};

/// Encodes the value at a position, as `encode_payload` does.
using Encoder = FunctionRef<Payload(std::size_t position, bool raw, std::string& buffer)>;

template <class Slot>
auto encoder_of(const Slot* slots) {
  return [slots](std::size_t position, bool raw, std::string& buffer) {
    return encode_payload(*slots[position], raw, buffer);
  };
}

/// The typed half of a call that runs a block.
struct Load {
  Receiver& receiver;
  FunctionRef<void(Positions, Fill&)> run;  ///< Leaves a value at each of the positions.
  Encoder encode;
};

[[noreturn]] CACHESTORE_API void throw_wrong_batch_size(std::size_t asked, std::size_t returned);

/// Moves a batch block's results to their positions, or throws `BatchError`.
template <Cacheable T, class Results>
void scatter(Results results, const std::vector<std::string>& keys, Positions positions, Copies<T>& out) {
  if constexpr (KeyedResults<Results>) {
    std::size_t found = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (const auto result = results.find(keys[i]); result != results.end()) {
        out.set(positions[i], std::move(result->second));
        ++found;
      } else if constexpr (Optional<T>) {
        out.set(positions[i], T());
      }
    }
    if (!Optional<T> && found != keys.size()) throw_wrong_batch_size(keys.size(), found);
  } else {
    if (results.size() != keys.size()) throw_wrong_batch_size(keys.size(), results.size());
    for (std::size_t i = 0; i < keys.size(); ++i) out.set(positions[i], std::move(results[i]));
  }
}

/// A key's first position in a batch, for each of its later ones that is still without a value.
struct Repeat {
  std::size_t position;
  std::size_t first;
};

template <Cacheable T>
std::vector<T> gather(std::vector<std::optional<T>>& slots, std::span<const Repeat> repeats) {
  for (const auto [position, first] : repeats) {
    if constexpr (copies_deeply<T>()) {
      slots[position].emplace(*slots[first]);
    } else {
      std::string buffer;
      decode_payload(encode_payload(*slots[first], false, buffer), slots[position]);
    }
  }
  std::vector<T> values;
  values.reserve(slots.size());
  for (std::optional<T>& slot : slots) values.push_back(std::move(slot).value());
  return values;
}

}  // namespace cachestore::detail
