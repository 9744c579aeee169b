import { QueryClient, useInfiniteQuery, useMutation, useQuery } from "@tanstack/react-query";
import { t } from "../i18n/text";
import { type Query, queryText } from "../route";
import { notify } from "../ui/toast";
import { operatorKey } from "./key";
import type { Agent, Operator, Problem, Role, Status } from "./types";

export class Refusal extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

export const cache = new QueryClient({
  // The server may well be on this machine, so being offline proves nothing.
  defaultOptions: {
    queries: { retry: false, staleTime: 2000, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});
operatorKey.subscribe(() => cache.clear());

/** A path under /v1/admin, with each value encoded. */
export const at = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

interface Sending {
  method?: "GET" | "POST" | "PUT";
  body?: object;
  key?: string;
  signal?: AbortSignal;
}

export async function send(path: string, { method = "GET", body, key = operatorKey.get(), signal }: Sending = {}) {
  const isFile = body instanceof Blob;
  const response = await fetch(`../v1/admin${path}`, {
    method,
    signal,
    cache: "no-store",
    headers: {
      authorization: `Bearer ${key}`,
      ...(body && { "content-type": isFile ? "application/octet-stream" : "application/json" }),
    },
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal({
      code: "UNREACHABLE",
      detail: t("The server cannot be reached."),
      hint: t("Check that it is running, and try again."),
    });
  });
  if (response.ok) return response;
  if (response.status === 401 && key === operatorKey.get()) {
    operatorKey.set(undefined);
    notify(t("The server does not know this key."));
  }
  const problem: Partial<Problem> = await response.json().catch(() => ({}));
  throw new Refusal({ code: "", detail: `HTTP ${response.status}`, ...problem });
}

export const get = async <T>(path: string, options?: Sending): Promise<T> => (await send(path, options)).json();
export const post = <T>(path: string, body: object = {}, signal?: AbortSignal) =>
  get<T>(path, { method: "POST", body, signal });

/** A new `asOf` has it read again. */
export function useApi<T>(path: string, { enabled = true, everyMs = 0, asOf = "" } = {}) {
  return useQuery({
    queryKey: [path, asOf],
    queryFn: ({ signal }) => get<T>(path, { signal }),
    enabled,
    refetchInterval: everyMs || false,
  });
}

/** The pages of a listing, as one list. `field` is the member of a page that holds its items. */
export function usePages<T>(path: string, field: string, query: Query = {}, everyMs = 0) {
  return useInfiniteQuery({
    queryKey: [path, query],
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam: after, signal }) =>
      get<Record<string, unknown>>(path + queryText({ limit: "50", ...query, after }), { signal }),
    getNextPageParam: ({ next }) => (next === null ? undefined : String(next)),
    select: ({ pages }) => pages.flatMap((page) => page[field] as T[]),
    refetchInterval: everyMs || false,
  });
}

/** Changes something, says so, and reads again all that is on the page. */
export function useAction<Result, Args = void>(act: (args: Args) => Promise<Result>, done?: (args: Args) => string) {
  return useMutation({
    mutationFn: act,
    onSuccess(_result, args) {
      if (done) notify(done(args));
      void cache.invalidateQueries();
    },
  });
}

/** Who may read runs and rules. */
export const READERS: Role[] = ["analyst", "approver", "auditor"];
/** Who may switch a rule off, or take a version out. */
export const STOPPERS: Role[] = ["analyst", "approver", "admin"];

export function useOperator() {
  const { data } = useQuery({ queryKey: ["/me", ""], queryFn: () => get<Operator>("/me"), staleTime: 60_000 });
  return {
    name: data?.name ?? "",
    roles: data?.roles ?? [],
    can: (...roles: Role[]) => roles.some((role) => data?.roles.includes(role)),
  };
}

export const useAgents = () => useApi<{ agents: Agent[] }>("/agents");

/** Counts only the work that the operator may see. */
export function useStatus() {
  const seesCases = useOperator().can("analyst", "auditor");
  return useQuery({
    queryKey: ["/status"],
    queryFn: ({ signal }) => get<Status>("/status", { signal }),
    select: (status) => (seesCases ? status : { ...status, open: { ...status.open, case: 0 } }),
    refetchInterval: 15_000,
  });
}
