"""Makes random queries whose answers SQL defines, on small tables with missing values and repeats."""

from __future__ import annotations

import random
from collections.abc import Callable


def _table(name: str, rows: int) -> str:
    def below(count: int, column: str) -> str:
        """A number under `count`, or for one row in six none."""
        salt = f"'{name}{column}'"
        return f"if(hash({salt}, i) % 6 = 0, null, hash(i, {salt}, 1) % {count})::int"

    return f"""select i as id, {below(4, "k")} as k, {below(9, "n")} - 3 as n,
        {below(40, "x")} / 4 as x, ['ant', 'bee', 'Bat', 'éel'][1 + {below(4, "s")}] as s,
        date '2024-02-26' + {below(8, "d")} as d
        from range({rows}) as t(i)"""


#: The query that makes each table. `id` is unique in each.
TABLES = {
    "a": _table("a", 24),
    "b": _table("b", 11),
    "one": _table("one", 1),
    "none": _table("none", 0),
}
_KINDS = {"k": "integer", "n": "integer", "x": "number", "s": "text", "d": "date"}
_TESTS = ("=", "<>", "<", "<=", ">", ">=")
Scope = list[str]


class Generator:
    """Every table that it makes has the columns of `TABLES`. A scope is the names of some."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.names = 0
        self.depth = 0

    def one_of(self, *makers: str | Callable[[], str]) -> str:
        maker = self.chance.choice(makers)
        if isinstance(maker, str):
            return maker
        self.depth += 1
        made = maker()
        self.depth -= 1
        return made

    def is_deep(self) -> bool:
        return self.chance.random() < self.depth / 4

    def value(self, scope: Scope, kind: str) -> str:
        columns = [name for name, own in _KINDS.items() if own == kind]
        column = f"{self.chance.choice(scope)}.{self.chance.choice(columns)}"
        if self.is_deep() or self.chance.random() < 0.5:
            return column

        def same() -> str:
            return self.value(scope, kind)

        own = {
            "integer": lambda: f"({same()} {self.one_of('+', '-', '*')} {self.one_of('2', same)})",
            "number": lambda: f"({same()} + {self.value(scope, 'integer')})",
            "text": lambda: self.one_of(f"lower({column})", f"({column} || 'x')"),
            "date": lambda: column,
        }
        return self.one_of(
            own[kind],
            own[kind],
            lambda: f"coalesce({same()}, {same()})",
            lambda: f"case when {self.test(scope)} then {same()} else {same()} end",
            lambda: self.scalar(scope, kind),
        )

    def any_value(self, scope: Scope) -> str:
        return self.value(scope, self.kind())

    def kind(self) -> str:
        return self.chance.choice(list(_KINDS.values()))

    def comparison(self, left: Scope, right: Scope, tests: tuple[str, ...] = _TESTS) -> str:
        kind = self.kind()
        return f"{self.value(left, kind)} {self.chance.choice(tests)} {self.value(right, kind)}"

    def simple_comparison(self, left: Scope, right: Scope) -> str:
        """One without a subquery, as an outer join needs."""
        depth, self.depth = self.depth, 4
        comparison = self.comparison(left, right, (*_TESTS, "=", "=", "=", "is not distinct from"))
        self.depth = depth
        return comparison

    def test(self, scope: Scope) -> str:
        table = self.chance.choice(scope)
        if self.is_deep():
            return self.one_of(
                f"{table}.n > 0",
                f"{table}.s like '%e%'",
                f"{table}.k in (1, 3)",
                f"{table}.x between 2 and 7.5",
                f"{table}.d >= '2024-02-29'",
                f"{table}.s is null",
            )
        return self.one_of(
            lambda: self.comparison(scope, scope),
            lambda: f"({self.test(scope)} {self.one_of('and', 'or')} {self.test(scope)})",
            lambda: f"not ({self.test(scope)})",
            lambda: f"{self.one_of('', 'not ')}exists (select 1 {self.inner(scope)[0]})",
            lambda: self.membership(scope),
        )

    def inner(self, scope: Scope) -> tuple[str, Scope]:
        """The `from` and `where` of a subquery, and its own table."""
        table, own = self.table()
        condition = self.one_of(
            lambda: self.simple_comparison(own, scope),
            lambda: f"{self.simple_comparison(own, scope)} and {self.test(own + scope)}",
            lambda: self.test(own),
        )
        return f"from {table} where {condition}", own

    def membership(self, scope: Scope) -> str:
        kind = self.kind()
        rest, own = self.inner(scope)
        word = self.one_of("in", "not in")
        return f"{self.value(scope, kind)} {word} (select {self.value(own, kind)} {rest})"

    def scalar(self, scope: Scope, kind: str) -> str:
        rest, own = self.inner(scope)
        value = self.value(own, kind)
        choices = [f"max({value}) {rest}", f"{value} {rest} order by {own[0]}.id desc limit 1"]
        if kind == "integer":
            choices += [f"count(*) {rest}", f"count(distinct {own[0]}.s) + 1 {rest}"]
        return f"(select {self.chance.choice(choices)})"

    def table(self) -> tuple[str, Scope]:
        self.names += 1
        name = f"t{self.names}"
        base = self.one_of("a", "a", "a", "a", "b", "b", "b", "b", "one", "none")
        if not self.is_deep():
            base = self.one_of(
                base,
                base,
                lambda: f"(select * from {base} u where {self.test(['u'])})",
                f"(select * from {base} order by n desc, id limit 7 offset 1)",
                f"(select * from {base} union all select * replace (id + 50 as id) from one)",
                # A CSV file without rows cannot show that `min(s)` is text.
                f"""(select min(id) as id, k, sum(n) as n, max(x) as x, min(s) as s, max(d) as d
                    from {"b where id < 0" if base == "none" else base} group by k)""",
            )
        return f"{base} {name}", [name]

    def joined(self) -> tuple[str, Scope]:
        text, scope = self.table()
        for _ in range(self.chance.choice([0, 0, 1, 1, 1, 2])):
            table, own = self.table()
            kind = self.one_of("inner", "inner", "left", "right", "full", "semi", "anti", "asof")
            condition = self.simple_comparison(scope, own)
            if kind == "asof":
                kind = self.one_of("asof", "asof left")
                test = self.one_of("<", "<=", ">", ">=")
                condition = f"{scope[0]}.k = {own[0]}.k and {scope[0]}.n {test} {own[0]}.id"
            elif self.chance.random() < 0.4:
                more = self.simple_comparison(scope + own, scope + own)
                condition += f" {self.one_of('and', 'and', 'or')} {more}"
            text += f" {kind} join {table} on {condition}"
            if kind not in ("semi", "anti"):
                scope = scope + own
        if self.chance.random() < 0.5:
            text += f" where {self.test(scope)}"
        return text, scope

    def aggregate(self, scope: Scope, is_window: bool = False) -> str:
        number = self.value(scope, self.one_of("integer", "number"))
        order = ", ".join(f"{table}.id" for table in scope)
        calls = [
            "count(*)",
            f"count({self.any_value(scope)})",
            f"count(distinct {self.any_value(scope)})",
            f"{self.one_of('min', 'max')}({self.any_value(scope)})",
            f"{self.one_of('sum', 'avg', 'median', 'stddev', 'var_pop')}({number})",
            f"{self.one_of('quantile_cont', 'quantile_disc')}({number}, 0.75)",
            f"covar_samp({number}, {scope[-1]}.n)",
            f"bool_or({scope[0]}.n > 2)",
        ]
        if not is_window:
            calls += [
                f"sum(distinct {number})",
                f"{self.one_of('first', 'last')}({self.any_value(scope)} order by {order})",
                f"string_agg({self.value(scope, 'text')}, '-' order by {order})",
                f"{self.one_of('arg_min', 'arg_max')}({scope[0]}.s, {scope[0]}.id)",
            ]
        call = self.chance.choice(calls)
        return call + self.one_of("", "", f" filter (where {scope[-1]}.n >= 0)")

    def window(self, scope: Scope) -> str:
        partition = self.one_of("", lambda: f"partition by {self.any_value(scope)}")
        way = self.one_of("", " desc", " nulls first", " desc nulls first")
        with_ties = f"{partition} order by {self.value(scope, 'integer')}{way}"
        unique = with_ties + "".join(f", {table}.id" for table in scope)
        start = self.one_of("unbounded preceding", "2 preceding", "current row")
        end = self.one_of("unbounded following", "1 following", "current row")
        frame = self.one_of(f"between {start} and {end}", "between 3 preceding and 2 preceding")
        value = self.any_value(scope)
        return self.one_of(
            f"{self.one_of('rank', 'dense_rank', 'percent_rank')}() over ({with_ties})",
            f"{self.one_of('row_number()', 'ntile(3)')} over ({unique})",
            f"{self.one_of('lag', 'lead')}({value}{self.one_of('', ', 2')}) over ({unique})",
            f"lag({scope[0]}.n, 1, 99) over ({unique})",
            f"{self.one_of('first', 'last')}_value({value}) over ({unique} rows {frame})",
            f"{self.aggregate(scope, True)} over ({self.one_of(partition, with_ties)})",
            f"{self.aggregate(scope, True)} over ({unique} rows {frame})",
            f"{self.aggregate(scope, True)} over ({with_ties} range {frame})",
        )

    def rows(self) -> str:
        tables, scope = self.joined()
        values = ", ".join(self.any_value(scope) for _ in range(3))
        return f"select {self.one_of('', '', 'distinct ')}{values} from {tables}"

    def groups(self) -> str:
        tables, scope = self.joined()
        keys = [self.any_value(scope) for _ in range(self.chance.randrange(3))]
        calls = [self.aggregate(scope) for _ in range(2)]
        query = f"select {', '.join(keys + calls)} from {tables}"
        if keys:
            query += " group by " + ", ".join(str(at + 1) for at in range(len(keys)))
        return query + self.one_of("", "", " having count(*) > 1")

    def windows(self) -> str:
        tables, scope = self.joined()
        query = f"select {scope[0]}.id, {self.window(scope)}, {self.window(scope)} from {tables}"
        return query + self.one_of("", "", f" qualify rank() over (order by {scope[0]}.x) < 9")

    def combined(self) -> str:
        kinds = [self.kind(), self.kind()]

        def select() -> str:
            tables, scope = self.joined()
            return f"select {', '.join(self.value(scope, kind) for kind in kinds)} from {tables}"

        query = select()
        for _ in range(self.chance.choice([1, 1, 2])):
            operation = self.one_of("union", "intersect", "except") + self.one_of("", " all")
            query += f" {operation} {select()}"
        return query

    def query(self) -> tuple[str, bool]:
        """A query, and whether it defines the order of its rows."""
        query = self.chance.choice([self.rows, self.groups, self.windows, self.combined])()
        if self.chance.random() < 0.5:
            return query, False
        way = self.one_of("", " desc", " nulls first")
        return f"{query} order by all{way}{self.one_of('', ' limit 5', ' limit 3 offset 2')}", True
