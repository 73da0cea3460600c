import { startFiles } from "./files.ts";
import { startHistory } from "./tabs/history.ts";
import { startInspect } from "./tabs/inspect.ts";
import { startPlayground } from "./tabs/playground.ts";
import { startReceipts } from "./tabs/receipts.ts";
import { startTabs } from "./tabs/tabs.ts";

startInspect();
startHistory();
startPlayground();
startReceipts();
startFiles();
startTabs();
