// Between a request and the table of columns: which are ticked, and with what transform.

export const ROLES = ["trials", "weights", "offset", "group_by", "order_by"];

// A request can be typed as JSON, so a field may have any shape until the server has seen it.
export const isObject = (value) => typeof value === "object" && !!value && !Array.isArray(value);
export const entries = (value) => (isObject(value) ? Object.entries(value) : []);
export const listed = (value) => (Array.isArray(value) ? value : []);
export const unlessEmpty = (list) => (list.length ? list : undefined);

export function featuresOf(request, columns) {
  const { target, features, exclude, types } = request;
  const taken = new Set(features ? [] : ROLES.map((role) => request[role]));
  const excluded = new Set([target, ...listed(exclude)]);
  const isUsual = ({ name, left_out }) =>
    !left_out || (left_out === "identifier" && Object.hasOwn(types ?? {}, name));
  const usual = [...columns.values()].filter(isUsual).map(({ name }) => name);
  const names = features ? listed(features) : usual;
  return new Set(names.filter((name) => !excluded.has(name) && !taken.has(name)));
}

/** The fields that make `ticks` the features. Where `exclude` will do, `features` stays out. */
export function ticking({ request, columns }, ticks) {
  const usual = featuresOf({ ...request, features: undefined, exclude: undefined }, columns);
  const unticked = (names) => unlessEmpty([...new Set(names)].filter((name) => !ticks.has(name)));
  if (!ticks.size || !(request.features || [...ticks].some((name) => !usual.has(name)))) {
    return { features: undefined, exclude: unticked([...listed(request.exclude), ...usual]) };
  }
  const inOrder = new Set([...listed(request.features), ...columns.keys()]);
  const features = [...inOrder].filter((name) => ticks.has(name));
  return { features, exclude: unticked(listed(request.exclude)) };
}

/** Empty if `transforms` is one for all columns. */
export const ownTransforms = ({ transforms }) =>
  entries(transforms).filter(([, each]) => typeof each === "string" || isObject(each));

/** The columns that one transform for all applies to: a curve through two values is a line. */
export const bendable = (draft) =>
  [...draft.columns.values()]
    .filter(({ name, distinct }) => draft.typeOf(name) === "numeric" && (distinct ?? 3) > 2)
    .map(({ name }) => name);

export function transformsOf(draft) {
  const [own, { transforms }] = [ownTransforms(draft.request), draft.request];
  const isShared = !own.length && Object.keys(transforms ?? {}).length > 0;
  return new Map(isShared ? bendable(draft).map((name) => [name, transforms]) : own);
}

/** The request less its choices for unticked columns, which the form keeps for the next tick. */
export function sendable(draft) {
  const { request, columns, features } = draft;
  if (request.formula) return request;
  const isTicked = (type) => (name) =>
    features.has(name) && (!type || !columns.has(name) || draft.typeOf(name) === type);
  return narrowed(request, {
    features: (name) => name !== request.target,
    transforms: isTicked("numeric"),
    monotone: isTicked("numeric"),
    reference_levels: isTicked("categorical"),
    interactions: isTicked(),
  });
}

/** The names in a request that the table lacks, and the request without them. */
export function withoutAbsent({ request, columns }) {
  const absent = new Set();
  const isPresent = (name) => columns.has(name) || !absent.add(name);
  const fields = ["target", ...ROLES, "features", "exclude", "types", "transforms", "monotone"];
  const tests = [...fields, "reference_levels", "interactions"].map((field) => [field, isPresent]);
  const rest = narrowed(request, Object.fromEntries(tests));
  return [[...absent], rest];
}

/** Each field of `tests` keeps only the columns that pass its test. */
function narrowed(request, tests) {
  const narrow = (field, value, keeps) => {
    if (field === "target" || ROLES.includes(field)) return keeps(value) ? value : undefined;
    if (field === "transforms" && !ownTransforms(request).length) return value;
    const pairs = entries(value).filter(([name]) => keeps(name));
    if (entries(value).length) return pairs.length ? Object.fromEntries(pairs) : undefined;
    if (!listed(value).length) return value;
    return unlessEmpty(value.filter((item) => [item].flat().every(keeps)));
  };
  const fields = Object.entries(tests).filter(([field]) => field in request);
  const changes = fields.map(([field, keeps]) => [field, narrow(field, request[field], keeps)]);
  return { ...request, ...Object.fromEntries(changes) };
}
