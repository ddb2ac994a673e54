// Bundles the front end into the Python package. With --check, fails if that bundle is stale.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const check = process.argv.includes("--check");
const { outputFiles = [] } = await build({
  entryPoints: { explorer: "src/main.tsx" },
  outdir: "../src/shoal/explorer/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  banner: {
    js: "/* Built from web/. Includes Preact (MIT licence) and parts of D3 (ISC licence). */",
  },
  write: !check,
});
for (const file of outputFiles.filter((file) => readFileSync(file.path, "utf8") !== file.text)) {
  console.error(`${file.path} is stale: run "make bundle".`);
  process.exitCode = 1;
}
