// Replaces each entry point in dist/ with a few large files, since Node spends more on finding and linking a module than
// on running it. Libraries stay outside, and what tsc wrote works without this step.
import { readFileSync, rmSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const DIST = join(ROOT, "dist");
const TO_DIST = "__TO_DIST__";
const urlPath = (from, to) => relative(from, to).replaceAll(sep, "/") || ".";

/** A module finds the package's other files from where tsc put it. */
const ownPlaces = {
  name: "own-places",
  transform: (code, id) =>
    code.replaceAll("import.meta.url", `new URL("${TO_DIST}/${urlPath(DIST, id)}", import.meta.url).href`),
  renderChunk: (code, { fileName }) => code.replaceAll(TO_DIST, urlPath(dirname(join(DIST, fileName)), DIST)),
};

const bundle = (paths, chunks) =>
  build({
    input: Object.fromEntries(paths.map((path) => [path.slice("dist/".length, -".js".length), join(ROOT, path)])),
    platform: "node",
    external: (id) => !id.startsWith(".") && !isAbsolute(id),
    plugins: [ownPlaces],
    output: { dir: DIST, chunkFileNames: `bundled/${chunks}/[name].js`, minifyInternalExports: false },
  });

const { bin, exports, imports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const scriptsIn = (map) => Object.values(map).flatMap((path) => /dist\/.*\.js$/.exec(path) ?? []);

rmSync(join(DIST, "bundled"), { recursive: true, force: true });
// Together, so that a user's tool which imports the library shares the command's modules.
await bundle([...scriptsIn(bin), ...scriptsIn(exports)], "main");
for (const [index, thread] of scriptsIn(imports).entries()) await bundle([thread], `thread-${index}`);
