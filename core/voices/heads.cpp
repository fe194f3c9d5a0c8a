#include "core/voices/heads.h"

namespace ws {
namespace {

TensorPtr findOnly(const Voice& source, bool (Identity::*test)() const) {
    TensorPtr found;
    for (const TensorPtr& tensor : source.tensors) {
        if (!(identify(tensor->name, source.facts).*test)())
            continue;
        if (found)
            fail("Both %1 and %2 could be the head of %3.", found->name, tensor->name, source.model->label());
        found = tensor;
    }
    return found;
}

} // namespace

TensorPtr servingHead(const Voice& source) {
    const Model& model = *source.model;
    if (model.format == Format::Npy && !source.tensors.empty())
        return source.tensors.front();
    if (TensorPtr head = findOnly(source, &Identity::isHead))
        return head;
    // A head in a lost shard would pass for a tied one.
    if (!model.isComplete())
        fail("%1 is incomplete, and its head may be in what is missing. %2", model.label(),
             model.problems.front().text);
    if (source.facts.declaresOwnHead)
        fail("The config of %1 says that its head is not tied, but no tensor is named like a head.", model.label());
    return findOnly(source, &Identity::isTokenEmbeddings);
}

} // namespace ws
