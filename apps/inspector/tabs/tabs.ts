import { byId } from "../dom.ts";

const TABS = ["inspect", "history", "playground", "receipts"] as const;
export type Tab = (typeof TABS)[number];

export function showTab(shown: Tab): void {
  for (const name of TABS) {
    const tab = byId(`${name}-tab`);
    tab.setAttribute("aria-selected", `${name === shown}`);
    tab.tabIndex = name === shown ? 0 : -1;
    byId(`${name}-panel`).hidden = name !== shown;
  }
  history.replaceState(null, "", shown === "inspect" ? location.href.split("#")[0] : `#${shown}`);
  byId(`${shown}-panel`).dispatchEvent(new Event("show"));
}

export function openTab(): Tab {
  return TABS.find((name) => !byId(`${name}-panel`).hidden) ?? "inspect";
}

export function onShow(name: Tab, listener: () => void, options?: { once: true }): void {
  byId(`${name}-panel`).addEventListener("show", listener, options);
}

export function startTabs(): void {
  TABS.forEach((name, index) => {
    const tab = byId(`${name}-tab`);
    tab.onclick = () => showTab(name);
    tab.onkeydown = ({ key }) => {
      const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[key];
      const next = to === undefined ? undefined : TABS.at(to % TABS.length);
      if (next === undefined) return;
      showTab(next);
      byId(`${next}-tab`).focus();
    };
  });
  window.onhashchange = () =>
    showTab(TABS.find((name) => location.hash === `#${name}`) ?? "inspect");
  dispatchEvent(new Event("hashchange"));
}
