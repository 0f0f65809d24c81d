// What an importer can tell of a model that it may not be able to import.
#pragma once

#include "import/common/import.hpp"
#include "ingot/model_report.hpp"

namespace ingot {

/// An importer fills it once it knows which part of the file is wanted, and before it translates any node.
struct Survey {
  std::string format;  ///< Empty until then.
  SignatureReport found;
};

/// Calls `import`, and notes in `survey`, if there is one, the ops that it fails for.
template <class Import>
decltype(auto) noting_unsupported(Survey* survey, const Import& import) {
  try {
    return import();
  } catch (const UnsupportedError& error) {
    if (survey) survey->found.unsupported = error.nodes;
    throw;
  }
}

/// The type that `convert` gives, unless it throws.
template <class Convert>
void declare_dtype(DeclaredTensor& tensor, const Convert& convert) {
  try {
    tensor.dtype = convert();
  } catch (const Error&) {
    tensor.has_dtype = false;
  }
}

}  // namespace ingot
