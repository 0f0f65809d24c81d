#include "backend/cuda/compile.hpp"

#include "backend/cuda/choices.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/prepare.hpp"
#include "backend/cuda/program.hpp"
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
  Compilation(const Graph& graph, const CompileOptions& options, const Target& target, std::string hardware)
      : options_(options),
        target_(target),
        hardware_(std::move(hardware)),
        prepared_(prepare(graph, options, target)),
        profiles_(profiles_of(graph, options)),
        saved_(parse_records(options.saved_tuning)),
        library_(target.architecture, saved_) {}

  Compilation(const Graph& graph, const CompileOptions& options)
      : Compilation(graph, options,
                    {architecture_of(options.device),
                     device_attribute(options.device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)},
                    device_name(options.device)) {}

  void judge_by_time(std::vector<Contest>& contests) {
    for (Contest& contest : contests) {
      if (!options_.profiles_can_run) contest.winner = 0;
    }
    decide(contests, options_.device, library_, saved_, options_.progress);
  }

  /// Returns the number of kernels, and the most candidates that a contest has.
  std::pair<size_t, size_t> compile_every_candidate() {
    std::vector<Candidate> all;
    size_t most = 1;
    choose([&](std::vector<Contest>& contests) {
      for (Contest& contest : contests) {
        all.insert(all.end(), contest.candidates.begin(), contest.candidates.end());
        most = std::max(most, contest.candidates.size());
        contest.winner = 0;
      }
    });
    build_tactics(all, library_, options_.progress);
    return {library_.size(), most};
  }

  std::unique_ptr<Program> make_program(const Judge& judge) {
    const Choices choices = choose(judge);
    auto program = std::make_unique<GpuProgram>();
    program->device = options_.device;
    program->target = target_;
    program->schedule = prepared_.schedule;
    for (const Problem& problem : prepared_.problems) program->roundings.push_back(problem.math);
    Records records = choices.names;
    const std::vector<std::vector<Variant>> winners = load(choices.winners, records);
    program->saved_tuning = serialize(records);
    for (size_t profile = 0; profile < profiles_.size(); ++profile) {
      std::vector<Variant>& variants = program->variants.emplace_back();
      for (const size_t winner : choices.sequences[profile])
        variants.insert(variants.end(), winners[winner].begin(), winners[winner].end());
      for (size_t step = 0; step < variants.size(); ++step)
        variants[step].log_size = log_size_of(program->schedule, program->schedule.steps[step], profiles_[profile]);
    }
    place_constants(*program, options_.progress);
    return program;
  }

 private:
  Choices choose(const Judge& judge) const { return choose_tactics(prepared_.problems, profiles_, hardware_, judge); }

  std::vector<std::vector<Variant>> load(std::span<const Candidate> winners, Records& records) {
    std::vector<std::vector<Variant>> loaded;
    for (Tactics& tactics : build_tactics(winners, library_, options_.progress)) {
      const std::string& name = winners[loaded.size()].name;
      std::vector<Variant>& variants = loaded.emplace_back();
      for (Tactic& tactic : tactics) {
        library_.save(tactic, records);
        auto functions = library_.load(options_.device, tactic);
        variants.push_back({name, std::make_shared<const Tactic>(std::move(tactic)), std::move(functions)});
      }
    }
    return loaded;
  }

  const CompileOptions& options_;
  Target target_;
  std::string hardware_;
  Prepared prepared_;
  std::vector<Bindings> profiles_;
  Records saved_;
  KernelLibrary library_;
};

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options) {
  Compilation compilation(graph, options);
  return compilation.make_program([&](std::vector<Contest>& contests) { compilation.judge_by_time(contests); });
}

std::vector<std::unique_ptr<Program>> compile_every_tactic(const Graph& graph, const CompileOptions& options) {
  Compilation compilation(graph, options);
  const size_t rounds = compilation.compile_every_candidate().second;
  std::vector<std::unique_ptr<Program>> programs;
  size_t group_rounds = 0;
  // First each step's candidates, with the groups apart; then each group's.
  for (size_t round = 0; round < rounds + group_rounds; ++round) {
    programs.push_back(compilation.make_program([&](std::vector<Contest>& contests) {
      for (Contest& contest : contests) {
        const bool is_group = contest.steps.size() > 1;
        if (is_group) group_rounds = std::max(group_rounds, contest.candidates.size() - 1);
        contest.winner = (is_group ? std::max(round + 1, rounds) - rounds : round) % contest.candidates.size();
      }
    }));
  }
  return programs;
}

size_t compile_kernels_for(int architecture, const Graph& graph, const CompileOptions& options) {
  constexpr int typical_multiprocessors = 132;
  return Compilation(graph, options, {architecture, typical_multiprocessors}, "").compile_every_candidate().first;
}

}  // namespace ingot::cuda
