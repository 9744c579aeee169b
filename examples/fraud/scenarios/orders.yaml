# yaml-language-server: $schema=../../../scenario.schema.json
# `troika test .` plays these. They need no model, key or store.
scenarios:
  - name: the third account on a device goes to review
    agent: fraud
    turns:
      - input: &order
          order_id: ORD00000001
          user_id: U1
          device_id: D1
          amount: 40
          signup_time: 2024-11-02T09:00:00Z
          created_at: 2025-01-15T14:00:00Z
        expect: { decision: approve, fired: [] }
      - input: { <<: *order, order_id: ORD00000002, user_id: U2 }
        expect: { decision: approve, fired: [shared_device] }
      - input: { <<: *order, order_id: ORD00000003, user_id: U3 }
        expect: { decision: review, output: { risk_score: 30 }, fired: [crowded_device] }

  - name: an order with no amount is refused
    agent: fraud
    turns:
      - input: { order_id: ORD00000001, user_id: U1 }
        expect: { refused: BAD_REQUEST_SCHEMA }

  - name: a clear order is not put to the model
    agent: fraud-model
    turns:
      - input: *order
        expect: { decision: approve, decided_by: graph, calls: [] }

  - name: the model settles an unclear order, and sees no other user's orders
    agent: fraud-model
    tools:
      get_device_fingerprint:
        - result: { orders: 3, accounts: 3, known_frauds: 0 }
    turns:
      - input: *order
        features: { device.accounts: 3 }
        model:
          - calls:
              - { tool: get_device_fingerprint, args: { device_id: D1 } }
              - { tool: get_user_behavior, args: { user_id: U9 } }
          - '{"decision": "approve", "reason": "A household shares the device."}'
        expect:
          decision: approve
          decided_by: model
          calls:
            - { tool: get_device_fingerprint }
            - { tool: get_user_behavior, outcome: NOT_GROUNDED }

  - name: with the model down, the rules' decision stands
    agent: fraud-model
    turns:
      - input: *order
        features: { device.accounts: 3 }
        model: [{ error: Connection refused. }]
        expect: { decision: review, status: degraded, reason: model_error }
