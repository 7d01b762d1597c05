"""A vote among painters that each learn one task from its demonstrations' outputs. Not RL.

Programs and the pre-trained in-context policy may join them. Programs are NumPy code, which runs
outside the compiled functions: in `find_programs` and `for_inputs`.

Every member is trained several times: once on all the demonstrations, and then with one left out
each time. A copy's weight falls with each demonstration that it gets wrong, seen or not, so no
weight is ever zero and a task with a faulty demonstration is still answered.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from pydantic import NonNegativeFloat, NonNegativeInt

from arcbase.agents.heads.painting import COLOURS, certain, check_can_paint
from arcbase.agents.in_context.imitation import InContextImitation
from arcbase.agents.in_context.symmetries import through_each
from arcbase.agents.interface import AgentState, Fraction, Metrics, Params
from arcbase.agents.networks.cropping import SIDES
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, Obs
from arcbase.envs.tasks.jax_grids import SYMMETRIES, size_of
from arcbase.envs.tasks.numpy_grids import Grid, placed
from arcbase.solvers.interface import Demonstrations, TaskSolver, WholeTask
from arcbase.solvers.members import Batch, NetworkMember, RulesMember, policy_examples
from arcbase.solvers.painters.colourings import symmetries
from arcbase.solvers.painters.features import Features, hand_made_features, sizes
from arcbase.solvers.painters.head import Painting
from arcbase.solvers.programs import storing
from arcbase.solvers.programs.search import MAX_PAIRS, ProgramSearch


class Vote(TaskSolver):
    rules: RulesMember = struct.field(pytree_node=False)
    networks: tuple[NetworkMember, ...] = struct.field(pytree_node=False)
    left_out: NonNegativeInt = struct.field(pytree_node=False)  # extra copies of each member
    mistake_factor: Fraction
    painter_weight: NonNegativeFloat = 1.0  # 0 leaves the vote to the programs and the policy

    programs: ProgramSearch | None = struct.field(default=None, pytree_node=False)
    even_bits: NonNegativeFloat = 0.0  # A program of this length weighs as much as all painters.
    # Larger tasks are left to the programs. Tasks are grouped by size at these sides.
    max_painted_side: Literal[6, 10, 15, 21, 30] = struct.field(default=30, pytree_node=False)

    policy_steps: NonNegativeInt = struct.field(default=0, pytree_node=False)  # per update
    policy_learning_rate: NonNegativeFloat = 0.0
    policy_weight: NonNegativeFloat = 0.0  # shared by its votes through the eight symmetries

    @property
    def source(self) -> WholeTask:
        return WholeTask(min(super().source.size, MAX_PAIRS))

    @property
    def members(self) -> list[Any]:
        return [self.rules, *self.networks]

    @property
    def policy(self) -> InContextImitation:
        return InContextImitation(
            spec=self.spec,
            network=self.network,
            rollout_steps=self.policy_steps,
            learning_rate=self.policy_learning_rate,
            final_learning_rate_fraction=0.0,
            max_grad_norm=1.0,
            pretrained=True,
        )

    @property
    def ignores_canvas(self) -> bool:
        return all(member.painter.ignore_padding for member in self.networks)

    @property
    def painted_side(self) -> int:
        """Of the painters' canvas. They get all of it if tasks do not learn at their own size."""
        canvas = self.spec.observation_space.shape[0]
        own_size = self.spec.test_canvas and self.ignores_canvas
        return min(canvas, self.max_painted_side) if own_size else canvas

    def features(self, inputs: Array) -> Features:
        return hand_made_features(inputs, self.spec.test_canvas)

    def check(self, env: Any) -> None:
        check_can_paint(env)
        super().check(env)
        if bool(self.programs) != bool(self.even_bits):
            raise InputError("agent.programs and an agent.even_bits over 0 need each other.")
        if self.max_painted_side < 30 and not self.programs:
            raise InputError("agent.max_painted_side leaves tasks to agent.programs: set those.")
        if not self.painter_weight and not self.policy_steps:
            raise InputError("agent.painter_weight=0 is for experiment=heldout_with_policy.")
        if any(own := (self.policy_steps, self.policy_learning_rate, self.policy_weight)):
            if not all(own):
                raise InputError(
                    "agent.policy_steps, policy_learning_rate and policy_weight must all be over 0."
                )
            self.policy.check(env)

    def init_params(self, key: Array) -> Params:
        canvas, copies = self.spec.observation_space.shape[0], 1 + self.left_out
        shapes = jax.eval_shape(self.features, jnp.zeros((1, canvas, canvas, 1), jnp.int8))
        blank = jax.tree.map(jnp.zeros_like, shapes)
        keys = jax.random.split(key, (len(self.members), copies))
        params = {
            "members": [
                jax.vmap(partial(member.init, features=blank))(own)
                for member, own in zip(self.members, keys, strict=True)
            ],
            "weights": jnp.ones(keys.shape),
            "size": jnp.zeros(2, int),  # for each axis, which of `Features.sizes`
        }
        if self.programs:
            params["programs"] = jnp.zeros(storing.STORED_BYTES, jnp.uint8)
        if self.policy_steps:
            params["policy"] = self.policy.init_params(key)
        return params

    def init(self, params: Params) -> AgentState:
        own = zip(self.members, params["members"], strict=True)
        extra = self.policy.init(params["policy"]).optimiser if self.policy_steps else None
        return AgentState(params, [jax.vmap(member.init_optimiser)(p) for member, p in own], extra)

    def find_programs(self, pairs: Any, key: Array) -> np.ndarray:
        """A task's `params["programs"]`, from its demonstrations."""
        assert self.programs is not None
        return storing.packed(self.programs(pairs, int(jax.random.bits(key))))

    def learn(
        self, state: AgentState, pairs: Demonstrations, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        if self.painted_side < pairs.inputs.shape[1]:
            losses = jax.eval_shape(lambda: self._train_policy(state, pairs, key, progress)[1])
            silent = state.params | {"weights": jnp.zeros_like(state.params["weights"])}
            metrics = dict.fromkeys(["members_that_fit", *losses], jnp.float32(0))
            return state.replace(params=silent), metrics
        state, metrics = self._train_members(state, pairs, key, progress)
        state, losses = self._train_policy(state, pairs, key, progress)
        return state, metrics | losses

    def _train_members(
        self, state: AgentState, pairs: Demonstrations, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        inputs, targets = (
            jax.vmap(symmetries, out_axes=1)(grids).reshape(-1, *grids.shape[1:])
            for grids in pairs[:2]
        )
        features = self.features(inputs[..., None])
        plain, count = jax.tree.map(lambda x: x[: len(pairs.real)], features), pairs.real.sum()

        def train(member: Any, given: tuple) -> tuple:
            own, copy, key = given
            hidden = (copy > 0) & (count > 1) & ((copy - 1) % count == np.arange(len(pairs.real)))
            own = member.improve(own, Batch(features, targets, pairs.real & ~hidden), key, progress)
            predicted = member.predict(own[0], plain).argmax(-1)
            wrong = (predicted != pairs.outputs) & (pairs.outputs >= 0)
            return *own, (wrong.any((1, 2)) & pairs.real).sum()

        keys = jax.random.split(key, state.params["weights"].shape)
        each = zip(self.members, state.params["members"], state.optimiser, keys, strict=True)
        trained = [
            jax.lax.map(partial(train, member), ((params, optimiser), np.arange(len(key)), key))
            for member, params, optimiser, key in each
        ]
        members, optimisers, mistakes = map(list, zip(*trained, strict=True))
        sized = plain.sizes == jax.vmap(size_of)(pairs.outputs)[..., None]
        params = state.params | {
            "members": members,
            "weights": self.mistake_factor ** jnp.stack(mistakes) + 1e-12,
            "size": (sized & pairs.real[:, None, None]).sum(0).argmax(-1),
        }
        metrics = {"members_that_fit": (jnp.stack(mistakes) == 0).mean()}
        return state.replace(params=params, optimiser=optimisers), metrics

    def _train_policy(
        self, state: AgentState, pairs: Demonstrations, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        if not self.policy_steps:
            return state, {}
        examples_key, learn_key = jax.random.split(jax.random.fold_in(key, 2**20))
        examples = policy_examples(pairs, examples_key, self.policy_steps)
        own = AgentState(state.params["policy"], state.extra)
        own, losses = self.policy.learn(own, examples, learn_key, progress)
        params = state.params | {"policy": own.params}
        return state.replace(params=params, extra=own.optimiser), losses

    def for_inputs(self, params: Params, inputs: Sequence[Grid]) -> tuple[Self, Params]:
        """Adds the programs' answers. The painters get more room if theirs need it."""
        if not self.programs:
            return self, params
        canvas, side = self.spec.observation_space.shape[0], self.painted_side
        programs = storing.unpacked(np.asarray(params["programs"]))
        params = params | {"made": storing.program_candidates(programs, inputs, canvas)}
        if side < canvas and params["weights"].any():
            grids = np.array([placed(grid, (side, side), 0, 0, -1) for grid in inputs], np.int32)
            needed = max(side, np.asarray(sizes(grids, canvas))[:, [0, 1], params["size"]].max())
            side = min(each for each in (*SIDES, 30) if each >= needed)
            return self.replace(max_painted_side=side), params
        return self, params

    def initial_state(self, params: Params, observation: Array, training: bool) -> Painting:
        two, shares = self.painted_candidates(params, observation)
        if self.programs:
            made, bits = params["made"]
            two = jax.vmap(self.best_two)(made, bits, two, shares)
        return Painting(self.spec.action_space, certain(two[:, 0]), certain(two[:, 1]))

    def painted_candidates(self, params: Params, observation: Array) -> tuple[Array, Array]:
        """The winners and runners-up, int[B, 2, H, W], and their scores per copy of a member."""
        side, spare = self.painted_side, observation.shape[1] - self.painted_side
        observation = observation[:, :side, :side]
        features = self.features(observation[..., 1:2])
        weights = self.painter_weight * params["weights"].ravel()
        own = zip(self.members, params["members"], strict=True)
        beliefs = [jax.lax.map(partial(m.predict, features=features), p) for m, p in own]
        if self.policy_steps:
            read = through_each(partial(self.policy.read, params["policy"]), observation)
            beliefs.append(read.colours.swapaxes(0, 1))
            share = self.policy_weight / len(SYMMETRIES)
            weights = jnp.concatenate([weights, jnp.full(len(SYMMETRIES), share)])
        live = _live_area(features, params["size"])
        two, scores = jax.vmap(elect, (1, None, 0))(jnp.concatenate(beliefs), weights, live)
        two = jnp.pad(two, ((0, 0), (0, 0), (0, spare), (0, spare)), constant_values=-1)
        return two, jnp.exp(scores) / params["weights"].size * params["weights"].any()

    def best_two(self, made: Array, bits: Array, painted: Array, shares: Array) -> Array:
        """Of one input's candidates, by programs and by painters. Equal grids add their weights."""
        trust = 2 ** ((self.even_bits - bits.min()) / 16).clip(-20, 20)
        weights = jnp.concatenate([trust * jax.nn.softmax(-bits / 4), jnp.sqrt(shares)])
        grids = jnp.concatenate([made, painted])
        same = (grids[:, None] == grids).all((2, 3))
        scores = (same * weights).sum(1)
        first = scores.argmax()
        return grids[jnp.stack([first, jnp.where(same[first], -1, scores).argmax()])]

    def play_with_state(
        self, params: Params, state: Painting, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[Painting, Action]:
        return state, state.action(obs, mask, greedy)


def elect(log_probs: Array, weights: Array, live: Array) -> tuple[Array, Array]:
    """The two best grids, int[2, H, W], of M voters' beliefs f32[M, H, W, 10]; and log-scores.

    Each voter puts up its likeliest grid, and a grid scores the weighted sum of the probabilities
    that all the voters give it: so agreement counts, and so does confidence.
    """
    grids = jnp.where(live, log_probs.argmax(-1), -1)
    chosen = (grids[..., None] == COLOURS).astype(float)
    support = jnp.einsum("ghwc,mhwc->gm", chosen, log_probs, precision="highest")
    scores = jnp.where(weights > 0, jax.nn.logsumexp(support + jnp.log(weights), -1), -jnp.inf)
    winner = grids[scores.argmax()]
    others = jnp.where((grids == winner).all((1, 2)), -jnp.inf, scores)
    second = jnp.where(others.max() > -jnp.inf, grids[others.argmax()], winner)
    return jnp.stack([winner, second]), jnp.stack([scores.max(), others.max()])


def _live_area(features: Features, ways: Array) -> Array:
    size = features.sizes[:, np.arange(2), ways]
    lines = size[..., None] > np.arange(features.channels.shape[1])
    return lines[:, 0, :, None] & lines[:, 1, None]
