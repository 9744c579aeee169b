# yaml-language-server: $schema=../../../subgraph.schema.json

description: What may be refunded or cancelled.
owner: billing
tools: [list_charges, get_charge, list_subscriptions, refund, cancel_subscription]

# Staff also work in Stripe's Dashboard, so guards ask Stripe each time.
refresh:
  charge: { tool: get_charge, args: { charge: id } }
  subscription: { tool: get_subscription, args: { subscription: id } }

rules:
  - name: paid_charges_only
    guard: refund
    condition: charge.status != "succeeded"
    action: deny "Only a charge that was paid can be refunded."
  - name: not_while_disputed
    guard: refund
    condition: charge.disputed
    action: deny "The customer has disputed this charge with their bank, which will decide it."
  - name: refund_within_charge
    guard: refund
    condition: charge.refunded + args.amount > charge.captured
    action: deny "The refunds of a charge cannot pass what was paid."
  - name: known_currency
    guard: refund
    condition: "!has(charge.minor_units_per_usd)"
    action: deny "Only our staff can refund a charge in this currency."
  - name: three_decimals_end_in_zero
    guard: refund
    condition: charge.decimals == 3 && args.amount % 10 != 0
    action: deny "In this currency an amount must be a multiple of 10 minor units."
  - name: cancel_once
    guard: cancel_subscription
    condition: subscription.cancel_at_period_end || subscription.status in ["canceled", "incomplete_expired"]
    action: deny "This subscription is already cancelled."

tests:
  - name: a charge is refunded up to what is left of it
    user: &user { id: cus_1 }
    facts:
      - &charge
        entity: charge
        id: ch_1
        owner: cus_1
        attributes: &paid { status: succeeded, disputed: false, captured: 3000, refunded: 1000, decimals: 2 }
      - &in_dollars { entity: charge, id: ch_1, attributes: { minor_units_per_usd: 100 } }
    call: &refund { tool: refund, args: { charge: ch_1, amount: 2000 } }
    expect: { call: allow }
  - name: earlier refunds count
    user: *user
    facts: [*charge, *in_dollars]
    call: { tool: refund, args: { charge: ch_1, amount: 2001 } }
    expect: { call: deny, fired: [refund_within_charge] }
  - name: a charge that is still pending is not refunded
    user: *user
    facts: [{ <<: *charge, attributes: { <<: *paid, status: pending } }, *in_dollars]
    call: *refund
    expect: { call: deny, fired: [paid_charges_only] }
  - name: a disputed charge is not refunded
    user: *user
    facts: [{ <<: *charge, attributes: { <<: *paid, disputed: true } }, *in_dollars]
    call: *refund
    expect: { call: deny, fired: [not_while_disputed] }
  - name: a currency without a rate is not refunded
    user: *user
    facts: [*charge]
    call: *refund
    expect: { call: deny, fired: [known_currency] }
  - name: an amount in dinars ends in zero
    user: *user
    facts: [{ <<: *charge, attributes: { <<: *paid, decimals: 3, minor_units_per_usd: 300 } }]
    call: { tool: refund, args: { charge: ch_1, amount: 1255 } }
    expect: { call: deny, fired: [three_decimals_end_in_zero] }
  - name: a stranger's charge is not refunded
    user: { id: cus_2 }
    facts: [*charge, *in_dollars]
    call: *refund
    expect: { call: deny, reason: not a known charge }
  - name: a running subscription is cancelled
    user: *user
    facts:
      - &running
        entity: subscription
        id: sub_1
        owner: cus_1
        attributes: { status: active, cancel_at_period_end: false }
    call: &cancel { tool: cancel_subscription, args: { subscription: sub_1 } }
    expect: { call: allow }
  - name: a subscription is cancelled once
    user: *user
    facts: [{ <<: *running, attributes: { status: active, cancel_at_period_end: true } }]
    call: *cancel
    expect: { call: deny, fired: [cancel_once] }
