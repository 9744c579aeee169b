# The rate limit is counted, and set too high to be reached. Sealing comes more often than by default, so that every
# round pays for it. Everything else is at its default.
audit: { checkpoint_every: 1s }

sources:
  bench: { key: "${BENCH_KEY}", rate: 100000, burst: 100000 }

models:
  main: { provider: openai-compatible, base_url: "${MOCK_URL}/v1", model: mock }

tools:
  - &query
    name: get_order
    kind: query
    description: Look up an order by its id.
    parameters: &order
      order_id: { type: string, required: true, pattern: "^ORD[0-9]{8}$", grounded: order }
    http: { url: "${MOCK_URL}/get_order" }
    timeout_ms: 30000
    facts:
      - { entity: order, id: result.order_id, attributes: { status: result.status } }
  - <<: *query
    name: get_shipment
    description: Look up where an order's parcel is.
    http: { url: "${MOCK_URL}/get_shipment" }
    facts:
      - { entity: order, id: result.order_id, attributes: { carrier: result.carrier } }
  - <<: *query
    name: get_payment
    description: Look up how an order was paid.
    http: { url: "${MOCK_URL}/get_payment" }
    facts:
      - { entity: order, id: result.order_id, attributes: { total: result.total } }
  - name: charge
    kind: write
    description: Charge the customer for an order.
    parameters: *order
    http: { url: "${MOCK_URL}/charge" }

agents:
  lookup: &agent
    input:
      type: object
      required: [message, order_id]
      properties: { message: { type: string }, order_id: { type: string } }
    model: main
    instructions: Help the customer with their order. Look up what you need, and then answer briefly.
    tools: [get_order, get_shipment, get_payment]
    subgraphs: [orders]
    deadline_ms: 300000
  charge: { <<: *agent, tools: [charge] }

subgraphs:
  orders:
    entities: { order: input.order_id }
    rules:
      - name: no_archived_payments
        guard: get_payment
        condition: args.order_id.startsWith("ORD0")
        action: deny "The payments of archived orders cannot be looked up."
