// `tensorsift report`: writes a campaign's HTML page.

#include <iostream>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/report/campaign_page.h"

namespace tensorsift::cli {

absl::Status ReportCommand(const ReportArguments& arguments, Account& account) {
  TS_ASSIGN_OR_RETURN(const store::CampaignStore store,
                      ReadCampaign(arguments.folder));
  ReportLostFindings(store, account);

  const sys::Path page = arguments.out.empty()
                             ? arguments.folder / report::kCampaignPageFile
                             : arguments.out;
  TS_RETURN_IF_ERROR(sys::WriteFile(
      page, report::RenderCampaignPage(store, page.parent_path())));
  std::cout << page.string() << "\n";
  return absl::OkStatus();
}

}  // namespace tensorsift::cli
