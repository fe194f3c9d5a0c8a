#pragma once

#include "core/analysis/inventory.h"
#include "core/audit/reference_check.h"

#include <set>

/// Judges whether a quantization followed its quantization config and kept what it should. docs/audit.md has the rules.
namespace ws {

enum class Verdict : uint8_t { Pass, Warn, Fail };

/// From the best to the worst.
enum class Preservation : uint8_t { Preserved, Unchecked, Quantized, Changed, Misplaced, Malformed, Missing };

/// "pass" and "preserved", as JSON has them.
const char* verdictName(Verdict verdict);
const char* preservationName(Preservation status);

/// "Preserved"
QString preservationTitle(Preservation status);

struct FamilyAudit {
    Family family = Family::Other;
    Preservation status = Preservation::Preserved;
    Verdict verdict = Verdict::Pass;             ///< by the findings about it
    std::map<Type, uint64_t, TypeOrder> types;   ///< of the tensors as the files have them
    std::map<Type, uint64_t, TypeOrder> schemes; ///< the same, with a packed weight as one tensor
    std::map<Preservation, uint64_t> counts;
    std::map<Standing::Kind, uint64_t> standings; ///< empty without a reference
    uint64_t packed = 0;
    uint64_t scales = 0;
    ErrorStats error; ///< of the quantized tensors, against the reference

    /// "437 of 437 tensors BF16, identical to the reference"
    QString summary() const;

    /// "Stored as 42 I8 and 42 F32: 42 packed, 42 scales"
    QString storage() const;
};

/// What reading the weights has shown. Either part may be absent.
struct Evidence {
    std::shared_ptr<const ReferenceCheck> referenceCheck;
    std::shared_ptr<const std::vector<Finding>> scan;
};

struct Audit {
    CheckpointPtr checkpoint;
    Evidence evidence;
    std::vector<FamilyAudit> families;  ///< the towers first
    std::vector<Finding> findings;      ///< the gravest first
    std::vector<Preservation> statuses; ///< one for each tensor
    bool isOutlined = false;            ///< whether the tensors were held against their architecture's outline

    Verdict verdict() const;

    /// Whether the tensors that it names are sound, and a quantization config is left over.
    bool blamesOnlyTheConfig(const Finding& finding) const;

    /// What is audited, and whether that or the reference is anything but its files: "llama with pending changes".
    QString subject() const;

    /// "Failed", "Passed with 2 warnings"
    QString headline() const;

    /// The gravest finding, or what was preserved.
    QString reason() const;

    /// What was and was not checked.
    QString scope() const;

    /// The names of a finding's tensors.
    std::vector<std::string_view> namesIn(const Finding& finding) const;

    /// Its message, with the first of its tensors.
    QString describe(const Finding& finding) const;
};

/// Reads no weights. The families in `allowedQuantized` may be quantized without complaint.
Audit judge(const CheckpointPtr& checkpoint, const std::set<Family>& allowedQuantized, const Evidence& evidence = {});

} // namespace ws
