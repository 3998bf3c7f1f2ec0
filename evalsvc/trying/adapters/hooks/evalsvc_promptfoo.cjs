// An extension hook of promptfoo. Its own filters cannot pick tests that lack a description, or repeat only some.
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const job = JSON.parse(fs.readFileSync(process.env.EVALSVC_JOB, "utf8"));
const home = path.resolve(path.dirname(job.target));
const root = rootAbove(process.cwd()); // A checkout lies elsewhere, so no name or checksum may hold this path.
const HOOK = `file://${__filename}:beforeAll`;
const LONGEST_NAME = 120;

function rootAbove(folder) {
  const above = path.dirname(folder);
  return fs.existsSync(path.join(folder, ".git")) ? folder : above === folder ? process.cwd() : rootAbove(above);
}

// The same in every checkout: a file counts by its text, and the order of keys does not matter.
function content(value) {
  if (typeof value === "function") return String(value);
  if (typeof value === "string") {
    const file = value.startsWith("file://") && path.resolve(home, value.slice(7).replace(/(\.\w+):[\w.]+$/, "$1"));
    const text = file && fs.existsSync(file) && fs.statSync(file).isFile() ? fs.readFileSync(file, "latin1") : "";
    return (value.replaceAll(root, "") + text).replaceAll("\r\n", "\n");
  }
  if (Array.isArray(value)) return value.map(content);
  if (typeof value?.id === "function") return value.id(); // It is a provider that has been loaded.
  if (value && typeof value === "object") return Object.keys(value).sort().map((key) => [key, content(value[key])]);
  return value ?? null;
}

function checksum(...parts) {
  return crypto.createHash("sha256").update(JSON.stringify(content(parts))).digest("hex").slice(0, 16);
}

// promptfoo makes a test of each scenario's pair, and of each value of a list. Here each gets a name of its own.
function testsOf(suite) {
  const paired = (suite.scenarios ?? []).flatMap((scenario, at) =>
    scenario.config.flatMap((data) =>
      (scenario.tests ?? [{}]).map((test) => ({
        ...data,
        ...test,
        vars: { ...data.vars, ...test.vars },
        options: { ...data.options, ...test.options },
        assert: [...(data.assert ?? []), ...(test.assert ?? [])],
        metadata: { conversationId: `__scenario_${at}__`, ...data.metadata, ...test.metadata },
      })),
    ),
  );
  return [...(suite.tests ?? []), ...paired].flatMap((test) => expanded(test, suite.defaultTest ?? {}));
}

function expanded(test, defaults) {
  const isOff = /^(1|true|yes)$/i.test(process.env.PROMPTFOO_DISABLE_VAR_EXPANSION ?? "");
  if (isOff || { ...defaults.options, ...test.options }.disableVarExpansion) return [test];
  let combinations = [test.vars ?? {}];
  for (const [key, value] of Object.entries({ ...defaults.vars, ...test.vars })) {
    const values = valuesOf(value);
    if (values) combinations = combinations.flatMap((vars) => values.map((each) => ({ ...vars, [key]: each })));
  }
  return combinations.map((vars) => ({ ...test, vars }));
}

function valuesOf(value) {
  if (Array.isArray(value)) return typeof value[0] === "string" && value;
  const isGlob = typeof value === "string" && /^file:\/\/.*[*?{]/.test(value);
  return isGlob && fs.globSync(value.slice(7), { cwd: home }).sort().map((file) => `file://${file}`);
}

function named(tests) {
  const titles = tests.map((test) => {
    const isNumbered = /^Row #\d+$/.test(test.description ?? ""); // promptfoo says so of a CSV row without one.
    const text = (!isNumbered && test.description) || Object.values(test.vars ?? {}).map((each) => textOf(each)).join(", ");
    const title = String(text).normalize("NFC").replace(/[\s\p{Cc}\p{Cs}]+/gu, " ").trim();
    return [...title].slice(0, LONGEST_NAME).join("").trim() || "test";
  });
  const uses = new Map();
  for (const title of titles) uses.set(title, (uses.get(title) ?? 0) + 1);
  const found = new Map();
  tests.forEach((test, at) => {
    const name = uses.get(titles[at]) > 1 ? `${titles[at]} [${checksum(test.vars, test.assert).slice(0, 8)}]` : titles[at];
    if (!found.has(name)) found.set(name, test);
  });
  return found;
}

function textOf(value) {
  return (typeof value === "string" ? value : (JSON.stringify(value) ?? "")).replaceAll(root, "");
}

// The default variables are left out, since a prompt often lies there, and that is the agent.
function graded(test, defaults) {
  const options = { ...defaults.options, ...test.options };
  const threshold = test.threshold ?? defaults.threshold;
  return checksum(test.vars, test.assert, defaults.assert, threshold, options.provider, options.rubricPrompt);
}

function problemOf({ providers, prompts }) {
  if (providers.length > 1) return "It has several providers. Choose one, as in `evalsvc init -- --filter-providers NAME`.";
  if (/^(https?|wss?):\/\/(localhost|127\.|0\.0\.0\.0|\[::1\])/.test(providers[0].url ?? ""))
    return "Its provider is a server on this machine, which both sides would call. Use a provider that runs the code itself.";
  if (prompts.length > 1) return "It has several prompts. Choose one, as in `evalsvc init -- --filter-prompts LABEL`.";
}

exports.beforeAll = ({ suite }) => {
  if (suite.extensions.at(-1) !== HOOK) {
    suite.extensions.push(HOOK); // The team's own hooks may add tests, so this one comes again after them.
    return { suite };
  }
  const tests = named(testsOf(suite));
  if (job.attempts === null) {
    const checksums = Object.fromEntries([...tests].map(([name, test]) => [name, graded(test, suite.defaultTest ?? {})]));
    const problem = problemOf(suite);
    fs.writeFileSync(job.listing, JSON.stringify(problem ? { problem } : { checksums }));
    process.exit(0);
  }
  const wanted = Object.entries(job.attempts).map(([description, repeat]) => {
    const test = tests.get(description);
    return { ...test, description, options: { ...test.options, repeat } };
  });
  return { suite: { ...suite, tests: wanted, scenarios: undefined } };
};
