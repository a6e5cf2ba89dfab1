#pragma once

// What the contract suite needs of a backend. To run the suite, compile this directory's sources with Catch2's main
// and one file that defines `cachestore::contract::rig()`.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <cachestore/cachestore.hpp>

namespace cachestore::contract {

class Rig {
 public:
  struct Abilities {
    /// Its stores are clients of one server. Otherwise a test gets one store, and no direct access.
    bool shared = true;
    /// `erase_matched` works.
    bool lists_keys = true;
    /// The stores have a local tier, so that one sees another's change only after a while.
    bool local_tier = false;
    /// How far the stores' clock must move for that, where no notice is sent.
    Millis local_ttl{};
    std::size_t max_value_size = cachestore::max_value_size;
  };

  Rig() = default;
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  virtual ~Rig() = default;

  [[nodiscard]] virtual Abilities abilities() const = 0;
  virtual std::unique_ptr<CacheStore> open(const std::string& name_space, const StoreOptions& options) = 0;

  // As another client would. The key is the backend's own, namespace included, and is short printable text.
  virtual void plant(const std::string& key, const std::string& bytes) = 0;
  virtual std::optional<std::string> peek(const std::string& key) = 0;
  virtual void remove(const std::string& key) = 0;
};

/// The rig under test, the same for the whole run.
Rig& rig();

/// The rig for any `Backend`.
class BackendRig final : public Rig {
 public:
  explicit BackendRig(std::shared_ptr<Backend> backend, ClientConfig config = {});

  [[nodiscard]] Abilities abilities() const override;
  std::unique_ptr<CacheStore> open(const std::string& name_space, const StoreOptions& options) override;
  void plant(const std::string& key, const std::string& bytes) override;
  std::optional<std::string> peek(const std::string& key) override;
  void remove(const std::string& key) override;

 private:
  std::shared_ptr<Backend> backend_;
  ClientConfig config_;
};

}  // namespace cachestore::contract
