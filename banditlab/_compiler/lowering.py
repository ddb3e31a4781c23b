"""Teaches Numba to call routines, and to use the fields, methods and parts of compiled objects."""

import functools
import inspect
from typing import Any

import numba
from numba.core import cgutils, imputils, registry, types, typing
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
)

from banditlab._compiler import fields
from banditlab._compiler.errors import CompileError, refusal
from banditlab._compiler.routines import Routine, Vectorised
from banditlab._compiler.shapes import Instance, instances_in
from banditlab._compiler.units import (
    Call,
    Import,
    LibraryImport,
    address_of,
    link,
    note_imports,
    selector,
    unit_for,
)
from banditlab._core.validate import suggest

_NO_SUCH_METHOD = "an object was replaced by one that lacks a method that compiled code calls"
_ufuncs: list[Any] = []  # Numba refers to them weakly


class _Callable(types.Callable):  # type: ignore[misc]
    """Typed by `resolve`, and turned into instructions by `emit`."""

    may_take_long, keeps_literals = True, False

    def get_call_type(self, context: Any, arguments: Any, named: Any) -> Any:
        plain = tuple(arguments if self.keeps_literals else map(types.unliteral, arguments))
        try:
            signature = self.resolve(plain, {k: types.unliteral(v) for k, v in dict(named).items()})
        except CompileError as error:
            if error.place:
                raise
            raise refusal(error.cause, error.cure) from None
        return signature

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return _Callable


@lower_builtin(_Callable, _Callable, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    callee, *arguments = signature.args
    return callee.emit(context, builder, tuple(arguments), values[0], list(values[1:]))


class Function(_Callable):
    """A routine, bound to `self` if it is a method. It is linked into its caller."""

    def __init__(self, routine: Routine, owner: Instance | None = None) -> None:
        if owner is not None and routine.is_outsider:
            owner = Instance(owner.root, owner.path or ())
        self.routine, self.bound = routine, () if owner is None else (owner,)
        self.may_take_long = routine.style != "inlined"
        self.keeps_literals = routine.style == "library"  # such as `keepdims`, which chooses code
        super().__init__(f"Function_{routine.digest}")

    @property
    def key(self) -> object:
        return self.routine.identity, self.bound

    def resolve(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        parameters = list(inspect.signature(self.routine.function).parameters.values())
        form = inspect.Signature(parameters[len(self.bound) :])
        try:
            form.bind(*arguments, **named)
        except TypeError as error:
            raise refusal(
                f"{self.routine.function.__qualname__}: {error}", "mend the call"
            ) from None
        form = _without_keyword_only(form)
        folded = typing.fold_arguments(
            form,
            arguments,
            named,
            lambda at, parameter, kind: kind,
            lambda at, parameter, default: types.Omitted(default),
            lambda at, parameter, kinds: types.StarArgTuple(kinds),
        )
        code = unit_for(self.routine, (*self.bound, *folded)).code
        return typing.signature(code.signature.return_type, *folded, recvr=self).replace(pysig=form)

    def emit(self, context: Any, builder: Any, kinds: Any, owner: Any, values: Any) -> Any:
        code, imports, _ = unit_for(self.routine, (*self.bound, *kinds))
        if self.routine.style == "library" and all(map(_is_data, kinds)):
            note_imports({needed := LibraryImport(self.routine.function.source, kinds)})
            address = builder.load(address_of(needed).pointer(builder))
            return _call_at(context, builder, address, code.signature, values)
        note_imports(imports)
        context.add_linking_libs([code.library])
        given = [owner] * len(self.bound) + values
        return context.call_internal(builder, code.fndesc, code.signature, given)


def _is_data(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_data, kind))
    plain = types.Number, types.Boolean, types.StringLiteral, types.NoneType, types.Array
    return isinstance(kind, (*plain, types.NumPyRandomGeneratorType)) and not instances_in(kind)


def _call_at(context: Any, builder: Any, address: Any, signature: Any, values: Any) -> Any:
    returns, convention = signature.return_type, context.call_conv
    pointer = convention.get_function_type(returns, signature.args).as_pointer()
    status, result = convention.call_function(
        builder, builder.inttoptr(address, pointer), returns, signature.args, values
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return imputils.fix_returning_optional(context, builder, signature, status, result)


def _without_keyword_only(form: inspect.Signature) -> inspect.Signature:
    """Numba mixes those up. The call is known to bind, so a default is safe to give each."""
    plain = [
        p.replace(kind=p.POSITIONAL_OR_KEYWORD, default=None if p.default is p.empty else p.default)
        if p.kind is p.KEYWORD_ONLY
        else p
        for p in form.parameters.values()
    ]
    return inspect.Signature(plain)


class _PartMethod(_Callable):
    """A method that is called through its object's table."""

    def __init__(self, part: Instance, method: str) -> None:
        self.part, self.method = part, method
        super().__init__(f"{part}.{method}")

    @property
    def key(self) -> object:
        return self.part, self.method

    def resolve(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        given = (*arguments, *named.values())
        if instances_in(given) or any(isinstance(kind, _Callable) for kind in given):
            return self._in_the_caller().resolve(arguments, named)
        names = [*(f"_{at}" for at in range(len(arguments))), *named]
        slot = inspect.Parameter.POSITIONAL_OR_KEYWORD
        form = inspect.Signature([inspect.Parameter(name, slot) for name in names])
        call = Call(self.method, given, tuple(named))
        callee = _PartCall(self.part, call)
        return typing.signature(link(self.part, call), *given, recvr=callee).replace(pysig=form)

    def _in_the_caller(self) -> Function:
        """A table cannot pass objects. So this method is compiled for the caller, and sees its own
        object from outside, as it does the others."""
        path = self.part.path or ()
        methods = [shape.blueprint.methods[self.method] for shape in self.part.root.parts_at(path)]
        if len({method.digest for method in methods}) > 1:
            cause = f"the members of a list have different {self.method} methods"
            raise refusal(cause, "keep each kind in a list of its own")
        note_imports({Import(path, Call(self.method), methods[0].digest)})
        return Function(methods[0], self.part)


class _PartCall(_Callable):
    """Such a method, once its arguments are known."""

    def __init__(self, part: Instance, call: Call) -> None:
        self.part, self.call = part, call
        super().__init__(f"{part}.{call}")

    @property
    def key(self) -> object:
        return self.part, self.call

    def emit(self, context: Any, builder: Any, kinds: Any, owner: Any, values: Any) -> Any:
        returns = link(self.part, self.call)
        note_imports({Import(self.part.path or (), self.call, returns)})
        table = builder.load(builder.bitcast(owner, cgutils.intp_t.as_pointer().as_pointer()))
        index = builder.load(selector(self.call).pointer(builder))
        address = builder.load(builder.gep(table, [index]))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
            context.call_conv.return_user_exc(builder, ValueError, (_NO_SUCH_METHOD,))
        signature = typing.signature(returns, self.part, *kinds)
        return _call_at(context, builder, address, signature, [owner, *values])


for _kind in (Function, _PartMethod, _PartCall):
    register_model(_kind)(models.OpaqueModel)
typeof_impl.register(Routine)(lambda routine, context: Function(routine))
imputils.lower_constant(Function)(lambda context, *_: context.get_dummy_value())


@functools.cache
def _type_of_ufunc(vectorised: Vectorised) -> Any:
    """Made anew, since the user's own may hold code from before an edit to a global."""
    function = vectorised.routine.clone(f"vectorised_{vectorised.routine.digest}")
    _ufuncs.append(numba.vectorize(list(vectorised.signatures))(function))
    return registry.cpu_target.typing_context.resolve_value_type(_ufuncs[-1])


typeof_impl.register(Vectorised)(lambda vectorised, context: _type_of_ufunc(vectorised))


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Instance

    def generic_resolve(self, instance: Instance, name: str) -> Any:
        for shape in instance.root.parts_at(instance.path or ()):
            blueprint = shape.blueprint
            if name in shape.left_out:
                raise refusal(
                    f"{name} is {shape.left_out[name]}, which compiled code cannot hold",
                    "keep numbers and arrays, or use it only in methods marked @bl.python",
                )
            if name not in shape.kinds and name not in blueprint.methods:
                known = [word for word in (*shape.kinds, *blueprint.methods) if word[0] != "_"]
                raise refusal(
                    f"{blueprint.name} has no {name} once it has started",
                    f"set it in start; or {suggest(name, known)}",
                )
        is_method = name not in shape.kinds and name not in blueprint.properties
        if instance.path is not None:
            return _PartMethod(instance, name) if is_method else link(instance, Call(name))
        if name in shape.kinds:
            return instance.field_type(name)
        method = Function(blueprint.methods[name], None if name in blueprint.statics else instance)
        return method if is_method else method.get_call_type(self.context, (), {}).return_type


@lower_getattr_generic(Instance)  # type: ignore[untyped-decorator]
def _lower_get(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    kind = context.typing_context.resolve_getattr(instance, name)
    if isinstance(kind, _Callable):
        return address
    if instance.path is not None:
        return _PartCall(instance, Call(name)).emit(context, builder, (), address, [])
    if name not in instance.root.kinds:
        getter = Function(instance.root.blueprint.methods[name], instance)
        return getter.emit(context, builder, (), address, [])
    return fields.load(context, builder, instance, address, name)
