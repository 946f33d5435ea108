// Prints the results that several commands have in common, and enters them in
// the account. With `json`, the text goes to standard error and the JSON to
// standard output.

#ifndef TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_
#define TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_

#include "fuzz/campaign/campaign.h"
#include "fuzz/cli/account.h"
#include "fuzz/gate/decision.h"
#include "fuzz/import/run_import.h"

namespace tensorsift {

// For `gate` and `merge`. A red gate is a finding, even if it also left
// something unchecked.
void ReportGate(const GateRun& run, const Decision& decision, bool json,
                Account& account);

// For `fuzz` and `merge`. Each cause that needs attention is a finding.
void ReportCampaign(const CampaignStore& store, const CampaignEnd& end,
                    const CampaignOptions& options, bool json,
                    Account& account);

// For `import` and `capture`, whose cases went into `folder`. With `json` it
// prints no text.
void ReportImport(const ImportReport& report, const Path& folder, bool json,
                  Account& account);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_
