#include "backend/cuda/compile.hpp"

#include "backend/cuda/device.hpp"
#include "backend/cuda/prepare.hpp"
#include "backend/cuda/program.hpp"
#include "backend/cuda/tuner.hpp"
#include "backend/cuda/weights.hpp"

namespace ingot::cuda {
namespace {

/// Without a profile, every symbol of the inputs takes a middling size.
std::vector<Bindings> profiles_of(const Graph& graph, const CompileOptions& options) {
  if (!options.profiles.empty()) return options.profiles;
  Bindings guess;
  for (const Value& input : graph.parameters()) {
    for (const Dim& size : input.shape()) size.for_each_symbol([&](const Atom& symbol) { guess[symbol.text] = 32; });
  }
  return {guess};
}

/// A graph on its way to a program.
class Compilation {
 public:
  Compilation(const Graph& graph, const CompileOptions& options, const Target& target, std::string_view hardware)
      : options_(options),
        target_(target),
        prepared_(prepare(graph, options, target)),
        profiles_(profiles_of(graph, options)),
        contests_(list_contests(prepared_.problems, profiles_, hardware)),
        saved_(parse_records(options.saved_tuning)),
        library_(target.architecture, saved_) {}

  Compilation(const Graph& graph, const CompileOptions& options)
      : Compilation(graph, options,
                    {architecture_of(options.device),
                     device_attribute(options.device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)},
                    device_name(options.device)) {}

  std::vector<Contest>& contests() { return contests_.all; }

  size_t compile_every_candidate() {
    std::vector<Candidate> all;
    for (const Contest& contest : contests())
      all.insert(all.end(), contest.candidates.begin(), contest.candidates.end());
    return library_.compile(write_tactics(all, options_.progress), options_.progress);
  }

  std::unique_ptr<Program> make_program() {
    for (Contest& contest : contests()) {
      if (!options_.profiles_can_run) contest.winner = 0;
    }
    decide(contests(), options_.device, library_, saved_, options_.progress);
    auto program = std::make_unique<GpuProgram>();
    program->device = options_.device;
    program->target = target_;
    program->schedule = prepared_.schedule;
    const std::vector<Variant> winners = load_winners(program->saved_tuning);
    for (size_t step = 0; step < contests_.of_step.size(); ++step) {
      auto& variants = program->variants.emplace_back();
      for (size_t profile = 0; profile < profiles_.size(); ++profile) {
        variants.emplace_back(winners[contests_.of_step[step][profile]]).log_size =
            log_size_of(program->schedule, program->schedule.steps[step], profiles_[profile]);
      }
    }
    place_constants(*program, options_.progress);
    return program;
  }

 private:
  std::vector<Variant> load_winners(std::string& tuning) {
    std::vector<Candidate> chosen;
    for (const Contest& contest : contests()) chosen.push_back(contest.candidates.at(contest.winner.value()));
    std::vector<Tactic> tactics = write_tactics(chosen, options_.progress);
    library_.compile(tactics, options_.progress);
    Records records;
    std::vector<Variant> winners;
    for (size_t i = 0; i < chosen.size(); ++i) {
      records[contests()[i].key] = chosen[i].name;
      library_.save(tactics[i], records);
      auto functions = library_.load(options_.device, tactics[i]);
      winners.push_back({chosen[i].name, std::make_shared<const Tactic>(std::move(tactics[i])), std::move(functions)});
    }
    tuning = serialize(records);
    return winners;
  }

  const CompileOptions& options_;
  Target target_;
  Prepared prepared_;
  std::vector<Bindings> profiles_;
  Contests contests_;
  Records saved_;
  KernelLibrary library_;
};

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options) {
  return Compilation(graph, options).make_program();
}

std::vector<std::unique_ptr<Program>> compile_every_tactic(const Graph& graph, const CompileOptions& options) {
  Compilation compilation(graph, options);
  compilation.compile_every_candidate();
  size_t rounds = 1;
  for (const Contest& contest : compilation.contests()) rounds = std::max(rounds, contest.candidates.size());
  std::vector<std::unique_ptr<Program>> programs;
  for (size_t round = 0; round < rounds; ++round) {
    for (Contest& contest : compilation.contests()) contest.winner = round % contest.candidates.size();
    programs.push_back(compilation.make_program());
  }
  return programs;
}

size_t compile_kernels_for(int architecture, const Graph& graph, const CompileOptions& options) {
  constexpr int typical_multiprocessors = 132;
  return Compilation(graph, options, {architecture, typical_multiprocessors}, "").compile_every_candidate();
}

}  // namespace ingot::cuda
