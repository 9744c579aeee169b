import { z } from "zod";
import { MINED_FROM, type Miner } from "../../governance/mining/miner.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import { COUNT, FLAG, listOf, NUMBER, objectOf, oneOfTexts, TEXT, TIME } from "../../harness/protocols/http/shapes.js";
import { identifier, RATE } from "../shapes.js";

const MAX_IGNORED = 100;

const PERIOD = objectOf({ from: TIME, to: TIME, requests: COUNT, sampled: COUNT });
const QUALITY = { flagged: COUNT, precision: RATE, recall: RATE, f1: RATE };
const AGREEMENT = { decided: COUNT, agreement_rate: RATE };
const MATCHES = objectOf({ matches: COUNT, owners: COUNT, bad_label_rate: RATE });
const NAMED = { name: TEXT, condition: TEXT };

const proposalOf = (from: string, figures: object) =>
  objectOf({
    from: oneOfTexts(from),
    agent: TEXT,
    subgraph: TEXT,
    base: { ...COUNT, description: "The live version, which it was made from. Pass it on when you stage `yaml`." },
    is_new: { ...FLAG, description: "False when nothing was found, and `yaml` is the live version." },
    yaml: TEXT,
    withheld: listOf(objectOf({ condition: TEXT, test: TEXT })),
    left_out: listOf(objectOf({ field: TEXT, reason: TEXT })),
    ...figures,
  });

const PROPOSAL = {
  oneOf: [
    proposalOf("labels", {
      labels: listOf(TEXT),
      label_delay_ms: NUMBER,
      chosen_on: PERIOD,
      reported_on: PERIOD,
      today: objectOf(QUALITY),
      mined: objectOf(QUALITY),
      candidate: objectOf(QUALITY),
      unknown_rate: RATE,
      rules: listOf(objectOf({ ...NAMED, ...QUALITY })),
    }),
    proposalOf("decisions", {
      chosen_on: PERIOD,
      reported_on: PERIOD,
      ...AGREEMENT,
      model_calls: COUNT,
      model_calls_saved: COUNT,
      cost_saved_usd: NUMBER,
      rules: listOf(objectOf({ ...NAMED, decision: TEXT, ...AGREEMENT })),
    }),
    proposalOf("sequences", {
      chosen_until: TIME,
      patterns: listOf(
        objectOf({ ...NAMED, per: TEXT, lift: NUMBER, earlier: MATCHES, later: MATCHES }, { within: TEXT }),
      ),
    }),
  ],
};

export const miningRoutes = (miner: Miner): Route[] => [
  route({
    method: "POST",
    path: "/v1/admin/agents/{agent}/mine",
    access: ["analyst"],
    id: "mineRules",
    summary: "Propose a new version of a subgraph from the agent's history. Nothing is staged.",
    body: z.strictObject({
      from: z.enum(MINED_FROM).optional().describe("Default: labels, or with too few of those, decisions."),
      subgraph: identifier.optional().describe("Default: the one that decides."),
      ignore: z.array(identifier).max(MAX_IGNORED).optional().describe("Input fields that no rule may read."),
      min_agreement: z.number().min(0.5).max(1).optional().describe("For decisions. Default: 0.95."),
    }),
    returns: PROPOSAL,
    handle: ({ params, body: { min_agreement: minAgreement, ...body } }) =>
      miner.mine({ ...body, agent: params.agent, minAgreement }),
  }),
];
