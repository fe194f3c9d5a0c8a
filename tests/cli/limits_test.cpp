#include "tests/cli/program.h"

#include <sys/resource.h>

using namespace ws;
using namespace ws::test;
using namespace std::string_literals;

namespace {

struct Claim {
    std::string start; ///< of a file that goes on in zeros, so that it is not merely too short for the claim
    QString says;
    QString name = "m.gguf";
};

struct Space {
    rlim_t stack = 0; ///< of each thread
    rlim_t all = 0;
    int code = 0;
};

/// `info`, in a process that cannot allocate much.
Program::Ending infoInLittleMemory(const Sandbox& box, const QString& name) {
    return Program(box, {"info", name, "--threads", "1"}, {"ASAN_OPTIONS=max_allocation_size_mb=32"},
                   [] {
#ifndef __SANITIZE_ADDRESS__ // whose shadow memory would count
                       const rlimit limit{32 << 20, 32 << 20};
                       ::setrlimit(RLIMIT_DATA, &limit);
#endif
                   })
        .wait();
}

std::string listOfOnes(size_t count) {
    std::string list = "1";
    for (size_t item = 1; item < count; ++item)
        list += ",1";
    return list;
}

} // namespace

/// The limits in docs/formats.md, each passed by one.
class LimitsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClaimIsRefusedBeforeItIsAllocated_data() {
        const auto u32 = littleEndian<uint32_t>;
        const auto u64 = littleEndian<uint64_t>;
        const std::string gguf = "GGUF" + u32(3);
        const std::string key = gguf + u64(0) + u64(1) + u64(1) + "k";
        addRows<Claim>({
            {"tensors", {gguf + u64(4'000'001) + u64(0), "limit of 4,000,000"}},
            {"keys", {gguf + u64(0) + u64(1'000'001), "limit of 1,000,000"}},
            {"a name", {gguf + u64(1) + u64(0) + u64(65'536), "limit of 65,535"}},
            {"dimensions", {gguf + u64(1) + u64(0) + u64(1) + "t" + u32(65), "limit of 64"}},
            {"items", {key + u32(9) + u32(0) + u64(64'000'001), "limit of 64,000,000"}},
            {"nested arrays", {key + u32(9) + u32(9) + u64(1'000'001), "limit of 1,000,000"}},
            {"a string", {key + u32(8) + u64((512 << 20) + 1), "limit of 536,870,912"}},
            {"a GGUF header", {key + u32(9) + u32(8) + u64(1) + u64(512 << 20), "limit of 536,870,912"}},
            {"an alignment", {ggufBytes({}, {countKey("general.alignment", 32 << 20)}), "limit of 16,777,216"}},
            {"a safetensors header", {u64(100'000'001) + "{", "limit of 100,000,000", "m.safetensors"}},
            {"an index", {"{", "limit of 100,000,000", "model.safetensors.index.json"}},
            {"an npy header", {"\x93NUMPY\2\0"s + u32((1 << 20) + 1), "limit of 1,048,576", "m.npy"}},
            {"npy dimensions", {npyBytes("'<f4'", '(' + listOfOnes(65) + ')', ""), "limit of 64", "m.npy"}},
        });
    }

    void aClaimIsRefusedBeforeItIsAllocated() {
        QFETCH(const Claim, row);
        const Sandbox box;
        box.extend(box.write(row.name, row.start), 1 << 30);
        const auto ending = infoInLittleMemory(box, row.name);
        VERIFY_SAYS(ending.err, row.name, row.says);
        QCOMPARE(ending.code, 2);
    }

    void aCostlyPatternIsRefused() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("blk.0.a_name_that_is_long_enough.gate_proj.weight", {2, 32})});
        for (const QString command :
             {"quantize m.gguf --tensor-type (.*)*(gate)$=Q8_0", "edit m.gguf --rename-pattern (.*)*(gate)$=x"}) {
            const auto ending = run(box, command + " --dry-run");
            VERIFY_SAYS(ending.err, "limit of 100,000 steps");
            QCOMPARE(ending.code, 2);
        }
    }

    void threadsThatCannotStartAreNoHang_data() {
        addRows<Space>({{"for some threads", {8 << 20, 500 << 20, 0}},
                        {"for a few large stacks", {512 << 20, 1500 << 20, 0}},
                        {"for no compute thread", {1024 << 20, 1500 << 20, 2}},
                        {"for no thread", {2000 << 20, 1500 << 20, 2}}});
    }

    void threadsThatCannotStartAreNoHang() {
#ifdef __SANITIZE_ADDRESS__
        QSKIP("ASan reserves more address space than any limit allows.");
#endif
        QFETCH(const Space, row);
        const Sandbox box;
        box.safetensors("m.safetensors", {{"w", {4096, 2048}, "F16", std::string(16 << 20, 0)}});
        const auto limit = [row] {
            const rlimit stack{row.stack, row.stack};
            const rlimit all{row.all, row.all};
            ::setrlimit(RLIMIT_STACK, &stack);
            ::setrlimit(RLIMIT_AS, &all);
        };
        const QString command = "export m.safetensors --type BF16 --threads 64 -o out.safetensors";
        const auto ending = Program(box, command.split(' '), {}, limit).wait();
        QCOMPARE(ending.code, row.code);
        QCOMPARE(ending.err.contains("thread cannot be started"), row.code != 0);
    }

    void onePartPastALimitHidesNoOther() {
        const Sandbox box;
        box.folder("m", "{}",
                   {ramp("good", {2}), ramp("deep", Dimensions(65, 1)), ramp(std::string(65'536, 'n'), {1})});
        box.extend("m/config.json", 100'000'000 - 1);
        for (int file = 0; file < 2000; ++file)
            box.write(QString("m/notes/%1.txt").arg(file), "");
        const auto ending = infoInLittleMemory(box, "m");
        VERIFY_SAYS(ending.out + ending.err, "good", "limit of 64 dimensions", "limit of 65,535 bytes",
                    "config.json is longer than the limit of 100,000,000", "limit of 2,000 other files");
        QCOMPARE(ending.code, 0);
    }
};

WEIGHTSMITH_TEST(LimitsTest)
#include "limits_test.moc"
