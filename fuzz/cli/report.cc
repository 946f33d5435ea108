// `tensorsift report`: writes a campaign's HTML page.

#include <iostream>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/report/campaign_page.h"

namespace tensorsift {

absl::Status ReportCommand(const ReportArguments& arguments,
                           Account& /*account*/) {
  TS_ASSIGN_OR_RETURN(const CampaignStore store,
                      ReadCampaign(arguments.folder));

  const Path page = arguments.out.empty() ? arguments.folder / kCampaignPageFile
                                          : arguments.out;
  TS_RETURN_IF_ERROR(
      WriteFile(page, RenderCampaignPage(store, page.parent_path())));
  std::cout << page.string() << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift
