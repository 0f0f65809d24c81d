#include "ops/host/registry.hpp"

#include "ops/host/cross.hpp"
#include "ops/host/csv.hpp"
#include "ops/host/examples.hpp"
#include "ops/host/hashing.hpp"
#include "ops/host/media.hpp"
#include "ops/host/numbers.hpp"
#include "ops/host/regex.hpp"
#include "ops/host/sorting.hpp"
#include "ops/host/tables.hpp"
#include "ops/host/text.hpp"
#include "ops/host/tokens.hpp"
#include "ops/host/unicode.hpp"

namespace ingot {
namespace {

template <OpDefinition... Definitions>
std::vector<Op> blanks() {
  return {Definitions{}...};
}

}  // namespace

std::vector<Op> host_ops() {
  return blanks<MapText, StringLength, Substring, EqualStrings, RankStrings, RegexMatch, RegexReplace, RegexTokens,
                SplitStrings, JoinStrings, JoinSegments, NGrams, DecodeUnicode, EncodeUnicode, PrintNumbers,
                ParseNumbers, DecodeRaw, PrintTensor, DecodeCsv, HashToBucket, Fingerprint, CrossFeatures, Lookup,
                LookupIn, UpdateTable, FindFeatures, FindFeatureList, DecodeFixedFeature, DecodePaddedFeature,
                DecodeRaggedFeature, DecodeImage, JpegShape, DecodeWav>();
}

}  // namespace ingot
