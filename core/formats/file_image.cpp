#include "core/formats/file_image.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/formats/announcement.h"
#include "core/model/arithmetic.h"

namespace ws {
namespace {

constexpr uint64_t copiedBytesPerStep = 4 << 20;
constexpr uint64_t computedValuesPerStep = 1 << 19;
constexpr size_t magicBytes = 8;

/// The range [begin, end) of the file, which one step writes.
struct Step {
    uint64_t begin = 0;
    uint64_t end = 0;
    size_t firstContent = 0;
};

uint64_t bytesPerStep(const TensorData& data) {
    return data.source->fileRange() ? copiedBytesPerStep : storedBytes(data.type, computedValuesPerStep);
}

/// Cuts large tensors at block boundaries and gathers small ones.
std::vector<Step> stepsOf(const FileImage& image) {
    std::vector<Step> steps;
    Step step{.begin = image.header.size()};
    for (size_t index = 0; index < image.contents.size(); ++index) {
        const FileImage::Placed& placed = image.contents[index];
        const uint64_t stride = bytesPerStep(placed.data);
        for (uint64_t done = 0; done < placed.data.bytes;) {
            done = std::min(done + stride, placed.data.bytes);
            step.end = placed.offset + done;
            if (step.end - step.begin >= stride) {
                steps.push_back(step);
                step = {.begin = step.end, .firstContent = index};
            }
        }
    }
    step.end = image.size;
    if (step.begin < step.end)
        steps.push_back(step);
    return steps;
}

class RangeWriter {
public:
    RangeWriter(OutputFile& output, std::vector<RangeHash>* hashes) : m_output(output), m_hashes(hashes) {}

    void write(const FileImage::Placed& placed, uint64_t begin, uint64_t end) {
        if (const auto stored = placed.data.source->fileRange(); stored && !m_hashes) {
            m_output.copy(begin, *stored->file, stored->offset + begin - placed.offset, end - begin);
            return;
        }
        const Scratch<uint8_t> bytes(end - begin);
        placed.data.read(begin - placed.offset, bytes.span());
        m_output.write(begin, bytes.span());
        if (!m_hashes)
            return;
        const RangeHash range{placed.name, begin, end - begin, Fingerprint::of(bytes.span())};
        const std::scoped_lock lock(m_mutex);
        m_hashes->push_back(range);
    }

private:
    OutputFile& m_output;
    std::vector<RangeHash>* m_hashes;
    std::mutex m_mutex;
};

} // namespace

void FileImage::append(std::string name, TensorData data, uint64_t alignment) {
    const uint64_t offset = size;
    size = checkedAdd(size, roundUp(data.bytes, alignment));
    contents.push_back({offset, std::move(name), std::move(data)});
}

FileImage FileImage::ofText(std::string text) {
    const uint64_t size = text.size();
    return {.header = std::move(text), .size = size};
}

FileImage FileImage::ofFile(const FilePtr& file) {
    FileImage image;
    image.append(file->name().toStdString(), inFile({file->size()}, types::u8, file->size(), {file, 0}));
    return image;
}

void writeImage(const FileImage& image, OutputFile& output, const Job& job, std::vector<RangeHash>* hashes) {
    const ConstBytes header = bytesOf(image.header);
    const ConstBytes magic = header.first(std::min(magicBytes, header.size()));
    output.write(magic.size(), header.subspan(magic.size()));
    job.progress->done += header.size();

    const Announcement announcement(image);
    const std::vector<Step> steps = stepsOf(image);
    RangeWriter writer(output, hashes);
    std::atomic<const FileImage::Placed*> unfit = nullptr;
    try {
        parallelFor(steps.size(), job, [&](size_t index) {
            const Step& step = steps[index];
            for (const FileImage::Placed& placed : std::span(image.contents).subspan(step.firstContent)) {
                if (placed.offset >= step.end)
                    break;
                const uint64_t begin = std::max(step.begin, placed.offset);
                const uint64_t end = std::min(step.end, placed.offset + placed.data.bytes);
                try {
                    if (begin < end)
                        writer.write(placed, begin, end);
                } catch (const UnfitValues&) {
                    unfit = &placed;
                    throw;
                }
            }
            output.release(step.begin, step.end - step.begin);
            job.progress->done += step.end - step.begin;
        });
    } catch (const UnfitValues&) {
        failUnfit(unfit.load()->name, unfit.load()->data, job);
    }
    output.sync();
    output.write(0, magic);
    output.sync();
}

} // namespace ws
