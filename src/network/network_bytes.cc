#include "network/network_bytes.h"

namespace evoconv {

void to_json(Json& json, const Weights& weights) { json = Json::binary(to_bytes(weights)); }
void from_json(const Json& json, Weights& weights) { from_bytes(json.get_binary(), weights); }
void to_json(Json& json, const Network& network) { json = Json::binary(to_bytes(network)); }
void from_json(const Json& json, Network& network) { from_bytes(json.get_binary(), network); }

}  // namespace evoconv
