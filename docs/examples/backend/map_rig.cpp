// Points the contract suite at MapBackend.

#include "map_backend.hpp"
#include "rig.hpp"

cachestore::contract::Rig& cachestore::contract::rig() {
  static BackendRig instance(std::make_shared<MapBackend>());
  return instance;
}
