// The API page's examples, as shell commands. On a new server, they run in the page's order.

import { curl } from "./curl.js";

const WAIT = ["Prefer: wait=60"];
const SCALE = { points: 600, odds: 50, double_every: 20 };
const TABLE = "logitd-example";

export function example(api, method, route) {
  const { parameters = [], requestBody, security } = api.paths[route][method];
  const command = (verb, url, options) =>
    curl(verb, url, { withKey: security.length > 0, ...options });
  const training = api.paths["/train"].post.requestBody.content["application/json"].example;
  const { name, rows } = training;
  const train = (fields, headers = WAIT) =>
    command("POST", "train", { json: { ...training, ...fields }, headers });
  const lookUp = (url, prefix) =>
    `ID=$(${command("GET", url)} | grep -o '${prefix}_[0-9a-f]\\{20\\}' | head -n 1)`;
  const job = () => lookUp(`jobs?name=${name}`, "job");

  const json = requestBody?.content["application/json"]?.example;
  const own = command(method.toUpperCase(), urlOf(route, parameters), { json }).replace(
    /([/=])(?:ID|DATASET)\b(.*?)'/,
    (_, before, rest) => `${before}'"$ID"${rest && `'${rest}'`}`,
  );
  // These need something that no earlier example leaves.
  const steps = {
    "post /train": () => [train()],
    "post /jobs/{id}/cancel": () => [
      "# A job that would run for a long time.",
      train({ solver: "sgd", tol: 0, max_iter: 1e9 }, []),
      job(),
      own,
    ],
    "get /models/{ref}/path": () => [
      train({ name: `${name}-cv`, alpha: "cv", folds: 2 }),
      command("GET", `models/${name}-cv/path`),
    ],
    "get /models/{ref}/boundary.svg": () => [
      "# It takes two numeric features.",
      train({
        name: `${name}-plane`,
        rows: rows.map((row, at) => ({ ...row, sleep: 5 + (at % 4) })),
      }),
      command("GET", `models/${name}-plane/boundary.svg`),
    ],
    "get /models/{ref}/scorecard": () => [
      train({ name: `${name}-card`, transforms: { hours: { bins: [3] } }, scorecard: SCALE }),
      command("GET", `models/${name}-card/scorecard`),
    ],
    "post /models/{name}/aliases/{alias}/rollback": () => [
      "# A second version, released and withdrawn.",
      train(),
      command("PUT", `models/${name}/aliases/live`, { json: { version: 2 } }),
      command("POST", `models/${name}/aliases/live/rollback`, { json: { expected_version: 2 } }),
    ],
    "post /models/import": () => [
      `${command("GET", `models/${name}/export`)} -o ${name}.json`,
      `${command("POST", "models/import?name=copy")} -F file=@${name}.json`,
    ],
    "post /datasets": () => [command("POST", "datasets", { json: { filename: TABLE, ...json } })],
  }[`${method} ${route}`];
  if (steps) return steps().join("\n");
  if (route.startsWith("/jobs/")) return `${job()}\n${own}`;
  if (route.startsWith("/datasets/")) return `${lookUp(`datasets?search=${TABLE}`, "ds")}\n${own}`;
  return own;
}

function urlOf(route, parameters) {
  const valueOf = ({ schema, name }) => schema.examples?.[0] ?? name.toUpperCase();
  const url = route
    .slice(1)
    .replace(/{(\w+)}/g, (_, name) => valueOf(parameters.find((p) => p.name === name)));
  const query = parameters
    .filter((p) => p.in === "query" && (p.required || p.schema.type === "object"))
    .flatMap((p) => (p.required ? [[p.name, valueOf(p)]] : Object.entries(valueOf(p))));
  return query.length ? `${url}?${new URLSearchParams(query)}` : url;
}
