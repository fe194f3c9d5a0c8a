#pragma once

#include "core/edit/file_sizes.h"
#include "core/export/export.h"
#include "core/voices/delta_watch.h"

/// Taking a voice, a pack or a delta out of a model. docs/voices.md has the rules.
namespace ws {

struct Extraction {
    std::vector<std::string> tensors; ///< patterns; none takes the head
    ModelPtr base;                    ///< makes it a delta
    std::string architecture;         ///< whose rules apply, where the files do not say
};

/// A voice that is in no file yet.
struct NewVoice {
    ModelPtr source;
    ModelPtr base;
    std::vector<TensorPtr> tensors; ///< with the values that the voice has
    QString name;                   ///< a suggestion
    bool isCopy = false;            ///< the source is a voice already, and stays as it is
    QStringList notices;
    std::vector<Question> questions;
    std::shared_ptr<DeltaWatch> watch = std::make_shared<DeltaWatch>();

    /// The one that holds the tensors without decoding them.
    Format format() const;
};

/// Downloads no weights. Throws with every reason why it cannot be done.
NewVoice extractVoice(const ModelPtr& model, const Extraction& extraction);

/// What is worth keeping of a file: all of a voice, a pack or a delta, and the head of a whole model.
NewVoice voiceToKeep(const ModelPtr& model);

/// The size of the voice as one file in its own format.
FileSizes fileSizesOf(const NewVoice& voice);

/// The voice as one file, in the format that `path` names. The plan has the voice's notices, but not its questions.
ExportPlan planVoiceFile(const NewVoice& voice, const QString& path);

} // namespace ws
