// Prints the results that several commands have in common, and enters them in
// the account. With `json`, the text goes to standard error and the JSON to
// standard output.

#ifndef TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_
#define TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_

#include "fuzz/campaign/campaign.h"
#include "fuzz/cli/account.h"
#include "fuzz/gate/decision.h"
#include "fuzz/import/run_import.h"

namespace tensorsift::cli {

// For `gate` and `merge`. A red gate is a finding, even if it also left
// something unchecked.
void ReportGate(const gate::GateRun& run, const gate::Decision& decision,
                bool json, Account& account);

// For `fuzz` and `merge`. Each cause that needs attention is a finding.
void ReportCampaign(const store::CampaignStore& store,
                    const campaign::CampaignEnd& end,
                    const campaign::CampaignOptions& options, bool json,
                    Account& account);

// For `import` and `capture`, whose cases went into `folder`. With `json` it
// prints no text.
void ReportImport(const importer::ImportReport& report, const sys::Path& folder,
                  bool json, Account& account);

}  // namespace tensorsift::cli

#endif  // TENSORSIFT_FUZZ_CLI_SHARED_OUTPUT_H_
