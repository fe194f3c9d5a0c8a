#pragma once

#include "app/cli/command_line.h"

/// The commands, one a file, which holds its options and what it does. docs/cli.md is their contract.
namespace ws::cli {

void declareInfo(CommandLine& line);
void declareList(CommandLine& line);
void declareCast(CommandLine& line);
void declareExtract(CommandLine& line);
void declareVoices(CommandLine& line);
void declareExport(CommandLine& line);
void declareConvert(CommandLine& line);
void declareQuantize(CommandLine& line);
void declareCalibrate(CommandLine& line);
void declareMeasure(CommandLine& line);
void declareEdit(CommandLine& line);
void declareStats(CommandLine& line);
void declareCompare(CommandLine& line);
void declareAudit(CommandLine& line);
void declareRepair(CommandLine& line);
void declareSamples(CommandLine& line);

} // namespace ws::cli
