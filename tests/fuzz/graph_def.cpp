#include "import/tf/importer.hpp"
#include "models.hpp"

void ingot::fuzz::read_input(std::string_view bytes) {
  simplify_and_store(import_graph_def(scratch_file("graph.pb", bytes), {}));
}
