// Follows every relative link in the project's Markdown.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const INDEX = "docs/README.md";
const NOT_SOURCE = /^(\..*|node_modules|dist)$/;

const pagesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return NOT_SOURCE.test(entry.name) ? [] : pagesIn(path);
    return path.endsWith(".md") ? [path] : [];
  });

const proseOf = (page) => readFileSync(page, "utf8").replace(/^( *)```.*?^\1```/gms, "");

/** A page's relative links, each with the file that it names and any anchor. */
function linksOf(page) {
  const withoutCode = proseOf(page).replace(/`[^`]*`/g, "");
  return [...withoutCode.matchAll(/\]\(([^)\s]+)/g)]
    .filter(([, link]) => !URL.canParse(link))
    .map(([, link]) => {
      const [path, anchor] = link.split("#");
      return { link, file: path ? join(dirname(page), path) : page, anchor };
    });
}

/** The anchors that GitHub gives a page's headings. It numbers the repeats of a heading. */
function anchorsOf(page) {
  const names = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return names.map((name, index) => {
    const repeats = names.slice(0, index).filter((earlier) => earlier === name).length;
    return repeats === 0 ? name : `${name}-${repeats}`;
  });
}

const resolves = ({ file, anchor }) =>
  existsSync(file) && (anchor === undefined || anchorsOf(file).includes(anchor));

test.each(pagesIn("."))("every link in %s resolves", (page) => {
  const broken = linksOf(page).filter((link) => !resolves(link));
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test("the index lists every page of the manual", () => {
  const listed = new Set(linksOf(INDEX).map(({ file }) => file));
  expect([...listed, INDEX].sort()).toEqual(pagesIn("docs").sort());
});

test("every source file that the architecture page names exists", () => {
  const files = ["core", "host", "adapters", "shell", "apps", "build"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => `/${join(folder, name)}`),
  );
  const named = proseOf("docs/internals/architecture.md").match(/(?<=`)[\w/.-]+\.ts(?=`)/g);
  expect(named.filter((name) => !files.some((file) => file.endsWith(`/${name}`)))).toEqual([]);
});
