tensorsift_texts(tensorsift_templates tensorsift::report
  CampaignTemplate:campaign.html.mustache GateTemplate:gate.html.mustache JunitTemplate:junit.xml.mustache
  HeadTemplate:head.html.mustache TableTemplate:table.html.mustache ChartTemplate:chart.html.mustache
  ControlsTemplate:controls.html.mustache ScriptTemplate:script.html.mustache)
tensorsift_library(tensorsift_report JOINED
  DEPS tensorsift_gate tensorsift_store
  EXTERNAL tensorsift_templates deps::re2)
