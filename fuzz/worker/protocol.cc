// Encodes and decodes the worker's messages. The contents of tensors travel as
// blobs beside the header.

#include "fuzz/worker/protocol.h"

#include <utility>

#include "engine/graph/case_json.h"

namespace tensorsift::worker {

using nlohmann::json;

sys::Message PlanRequest(const Graph& graph, Api api) {
  Case bare{.graph = graph};
  for (Tensor& tensor : bare.graph.tensors) {
    // A graph of legacy calls is valid only with the values of its factors.
    if (!tensor.by_value || graph.api != Api::kLegacy) tensor.values.clear();
  }
  return {{{"call", "plan"}, {"api", api}}, {FormatCase(bare)}};
}

sys::Message BuildRequest(const std::string& plan) {
  return {{{"call", "build"}, {"plan", plan}}, {}};
}

sys::Message ExecuteRequest(const std::vector<std::string>& plans,
                            const std::vector<Round>& rounds) {
  sys::Message request{{{"call", "execute"}, {"plans", plans}}, {}};
  for (const Round& round : rounds) {
    json buffers = json::array();
    for (const BufferImage& buffer : round.buffers) {
      buffers.push_back({buffer.tensor, buffer.poison});
      request.blobs.push_back(buffer.bytes);
    }
    request.header["rounds"].push_back({round.placement, round.workspace_poison,
                                        buffers, round.on_side_stream});
  }
  return request;
}

sys::Message LoadRequest(const Case& test_case) {
  return {{{"call", "load"}}, {FormatCase(test_case)}};
}

std::vector<Round> TakeRounds(sys::Message& request) {
  std::vector<Round> rounds;
  size_t blob = 0;
  for (const json& round : request.header["rounds"]) {
    rounds.push_back({.placement = round.at(0),
                      .workspace_poison = round.at(1),
                      .on_side_stream = round.at(3)});
    for (const json& buffer : round.at(2)) {
      rounds.back().buffers.push_back(
          {buffer.at(0), std::move(request.blobs.at(blob++)), buffer.at(1)});
    }
  }
  return rounds;
}

sys::Message ResultsReply(std::vector<PlanResult> results) {
  sys::Message reply{{{"value", json::array()}}, {}};
  for (PlanResult& result : results) {
    json rounds = json::array();
    for (RoundResult& round : result.rounds) {
      rounds.push_back({round.outputs.size(), round.stray_writes});
      for (std::string& output : round.outputs)
        reply.blobs.push_back(std::move(output));
    }
    reply.header["value"].push_back(
        json::array({result.launch_status, rounds, result.kernels}));
  }
  return reply;
}

std::vector<PlanResult> TakeResults(sys::Message& reply) {
  std::vector<PlanResult> results;
  size_t blob = 0;
  for (const json& result : reply.header["value"]) {
    results.push_back({.launch_status = result.at(0), .kernels = result.at(2)});
    for (const json& round : result.at(1)) {
      RoundResult& taken = results.back().rounds.emplace_back();
      taken.outputs.resize(round.at(0));
      for (std::string& output : taken.outputs)
        output = std::move(reply.blobs.at(blob++));
      taken.stray_writes = round.at(1);
    }
  }
  return results;
}

}  // namespace tensorsift::worker
