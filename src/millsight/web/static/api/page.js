import { $, el, table } from "../dom.js";
import { get } from "../server.js";

const { paths } = await get("/api/openapi.json");
const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, route]) => ({ ...route, path, method: method.toUpperCase() })),
);
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
const COLUMNS = {
  Request: (route) => el("code", {}, `${route.method} ${route.path}`),
  Query: [(route) => (route.parameters ?? []).filter((field) => field.in === "query").map((field) => field.name).join(", "), "text"],
  "What it does": [(route) => withCode(route.description), "text"],
};

for (const group of new Set(routes.map((route) => route.tags[0]))) {
  $("#routes").append(el("h2", {}, group), table(COLUMNS, routes.filter((route) => route.tags[0] === group)));
}
