"""Serializers that a program may pass to SparkContext. The engine has its own, and ignores them."""


class Serializer:
    def __init__(self, *arguments: object, **options: object) -> None:
        pass


class CloudPickleSerializer(Serializer):
    pass


class CPickleSerializer(Serializer):
    pass


class PickleSerializer(Serializer):
    pass


class MarshalSerializer(Serializer):
    pass
